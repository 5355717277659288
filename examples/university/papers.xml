<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented articles in PubMed's XML. Neither they, their journals nor their authors exist. -->
<PubmedArticleSet>
  <PubmedArticle>
    <MedlineCitation>
      <PMID Version="1">99000001</PMID>
      <Article>
        <Journal>
          <ISSN IssnType="Print">0000-0019</ISSN>
          <JournalIssue><Volume>11</Volume><PubDate><Year>2025</Year><Month>Mar</Month></PubDate></JournalIssue>
          <Title>Journal of Imagined Optics</Title>
        </Journal>
        <ArticleTitle>Slow light in a gas of <sup>87</sup>Rb.</ArticleTitle>
        <Pagination><MedlinePgn>217-24</MedlinePgn></Pagination>
        <ELocationID EIdType="doi">10.5555/example.1</ELocationID>
        <Abstract><AbstractText>We slow a pulse of light in a cloud of cold atoms.</AbstractText></Abstract>
        <AuthorList>
          <Author>
            <LastName>Quillfeather</LastName><ForeName>Ana</ForeName><Initials>A</Initials>
            <AffiliationInfo><Affiliation>Example University. ana@example.edu.</Affiliation></AffiliationInfo>
          </Author>
          <Author>
            <LastName>Thistlewick</LastName><ForeName>Bo</ForeName><Initials>B</Initials>
            <AffiliationInfo><Affiliation>Example University.</Affiliation></AffiliationInfo>
          </Author>
          <Author>
            <LastName>Brackenwold</LastName><ForeName>Hal</ForeName><Initials>H</Initials>
            <AffiliationInfo><Affiliation>Elsewhere Institute.</Affiliation></AffiliationInfo>
          </Author>
        </AuthorList>
      </Article>
      <KeywordList><Keyword>optics</Keyword></KeywordList>
    </MedlineCitation>
  </PubmedArticle>
  <PubmedArticle>
    <MedlineCitation>
      <PMID Version="1">99000002</PMID>
      <Article>
        <Journal>
          <ISSN IssnType="Print">0000-0019</ISSN>
          <JournalIssue><Volume>12</Volume><PubDate><Year>2025</Year><Month>Sep</Month><Day>12</Day></PubDate></JournalIssue>
          <Title>Journal of Imagined Optics</Title>
        </Journal>
        <ArticleTitle>Storing light for a second.</ArticleTitle>
        <Pagination><MedlinePgn>40-52</MedlinePgn></Pagination>
        <ELocationID EIdType="doi">10.5555/example.2</ELocationID>
        <Abstract><AbstractText>A stopped pulse returns with its shape intact.</AbstractText></Abstract>
        <AuthorList>
          <Author><LastName>Thistlewick</LastName><ForeName>Bo</ForeName><Initials>B</Initials></Author>
          <Author><LastName>Marrowgate</LastName><ForeName>Chidi</ForeName><Initials>C</Initials></Author>
          <Author><CollectiveName>Cold Light Consortium</CollectiveName></Author>
        </AuthorList>
      </Article>
      <KeywordList><Keyword>cold atoms</Keyword></KeywordList>
    </MedlineCitation>
  </PubmedArticle>
  <PubmedArticle>
    <MedlineCitation>
      <PMID Version="1">99000003</PMID>
      <Article>
        <Journal>
          <JournalIssue><Volume>13</Volume><PubDate><MedlineDate>2024 Nov-Dec</MedlineDate></PubDate></JournalIssue>
          <Title>Annals of Invented Agriculture</Title>
        </Journal>
        <ArticleTitle>Ergot (<i>Claviceps purpurea</i>) in the harvest records of the upper valley.</ArticleTitle>
        <Pagination><MedlinePgn>1-9</MedlinePgn></Pagination>
        <ELocationID EIdType="doi">10.5555/example.3</ELocationID>
        <Abstract><AbstractText>Tithe books date three outbreaks.</AbstractText></Abstract>
        <AuthorList>
          <Author><LastName>Ó Fernhollow</LastName><ForeName>Dána</ForeName><Initials>D</Initials></Author>
          <Author><LastName>Wrenfallow</LastName><ForeName>Iris</ForeName><Initials>I</Initials></Author>
        </AuthorList>
      </Article>
      <KeywordList><Keyword>agrarian history</Keyword></KeywordList>
    </MedlineCitation>
  </PubmedArticle>
</PubmedArticleSet>
