<?xml version="1.0" encoding="UTF-8"?>
<!-- Journal articles to VIVO-ISF: the triples of the format "pubmed". A record is a PubmedArticleSet of one article. -->
<xsl:stylesheet version="2.0" exclude-result-prefixes="xs my"
    xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:xs="http://www.w3.org/2001/XMLSchema"
    xmlns:my="https://example.edu/functions#" xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xmlns:skos="http://www.w3.org/2004/02/skos/core#"
    xmlns:foaf="http://xmlns.com/foaf/0.1/" xmlns:obo="http://purl.obolibrary.org/obo/"
    xmlns:vivo="http://vivoweb.org/ontology/core#" xmlns:bibo="http://purl.org/ontology/bibo/"
    xmlns:vcard="http://www.w3.org/2006/vcard/ns#">
  <xsl:output method="xml" encoding="UTF-8"/>
  <xsl:param name="namespace" select="'https://example.edu/individual/'"/>
  <xsl:variable name="months" select="'jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'"/>

  <xsl:template match="/">
    <rdf:RDF><xsl:apply-templates select="PubmedArticleSet/PubmedArticle/MedlineCitation"/></rdf:RDF>
  </xsl:template>

  <xsl:template match="MedlineCitation">
    <xsl:variable name="work" select="concat($namespace, 'pmid', PMID)"/>
    <xsl:variable name="ids" select="../PubmedData/ArticleIdList/ArticleId"/>
    <bibo:AcademicArticle rdf:about="{$work}">
      <bibo:pmid><xsl:value-of select="PMID"/></bibo:pmid>
      <xsl:for-each select="(Article/(ArticleTitle, VernacularTitle)[normalize-space()])[1]">
        <rdfs:label><xsl:value-of select="normalize-space()"/></rdfs:label>
      </xsl:for-each>
      <xsl:for-each select="Article/Abstract[AbstractText[normalize-space()]]">
        <bibo:abstract>
          <xsl:value-of select="for $part in AbstractText[normalize-space()] return
              ($part/@Label[. != ''][. != 'UNLABELLED']/concat(., ':'), normalize-space($part))"/>
        </bibo:abstract>
      </xsl:for-each>
      <xsl:for-each select="($ids[@IdType = 'doi'], Article/ELocationID[@EIdType = 'doi'][not(@ValidYN = 'N')])[1]">
        <bibo:doi><xsl:value-of select="."/></bibo:doi>
      </xsl:for-each>
      <xsl:for-each select="$ids[@IdType = 'pmc'][1]"><vivo:pmcid><xsl:value-of select="."/></vivo:pmcid></xsl:for-each>
      <xsl:for-each select="Article/Journal/JournalIssue">
        <xsl:for-each select="Volume"><bibo:volume><xsl:value-of select="."/></bibo:volume></xsl:for-each>
        <xsl:for-each select="Issue"><bibo:issue><xsl:value-of select="."/></bibo:issue></xsl:for-each>
        <xsl:apply-templates select="PubDate"><xsl:with-param name="work" select="$work"/></xsl:apply-templates>
      </xsl:for-each>
      <xsl:apply-templates select="Article/Pagination/MedlinePgn[normalize-space()]"/>
      <vivo:hasPublicationVenue>
        <bibo:Journal rdf:about="{$namespace}journal-nlm-{lower-case(MedlineJournalInfo/NlmUniqueID)}">
          <rdfs:label><xsl:value-of select="normalize-space(Article/Journal/Title)"/></rdfs:label>
          <xsl:for-each select="Article/Journal/ISSN"><bibo:issn><xsl:value-of select="."/></bibo:issn></xsl:for-each>
          <vivo:publicationVenueFor rdf:resource="{$work}"/>
        </bibo:Journal>
      </vivo:hasPublicationVenue>
      <xsl:for-each select="MeshHeadingList/MeshHeading/DescriptorName">
        <vivo:hasSubjectArea>
          <skos:Concept rdf:about="http://id.nlm.nih.gov/mesh/{@UI}">
            <rdfs:label><xsl:value-of select="."/></rdfs:label>
          </skos:Concept>
        </vivo:hasSubjectArea>
      </xsl:for-each>
      <xsl:for-each select="KeywordList/Keyword[normalize-space()]">
        <vivo:freetextKeyword><xsl:value-of select="normalize-space()"/></vivo:freetextKeyword>
      </xsl:for-each>
      <xsl:variable name="authors" select="Article/AuthorList/Author"/>
      <xsl:for-each-group select="for $rank in 1 to count($authors) return $rank" group-by="my:slug(subsequence($authors, ., 1))">
        <xsl:for-each select="current-group()">
          <xsl:variable name="rank" select="."/>
          <xsl:apply-templates select="$authors[$rank]">
            <xsl:with-param name="work" select="$work"/>
            <xsl:with-param name="rank" select="$rank"/>
            <xsl:with-param name="author" select="concat($work, '-author-', current-grouping-key(),
                if (position() gt 1) then concat('~', position()) else '')"/>
          </xsl:apply-templates>
        </xsl:for-each>
      </xsl:for-each-group>
    </bibo:AcademicArticle>
  </xsl:template>

  <xsl:template match="PubDate">
    <xsl:param name="work"/>
    <xsl:variable name="parts" select="if (Year) then (Year, Month, Day) else tokenize(MedlineDate, '[ -]+')[position() le 2]"/>
    <xsl:variable name="month" select="(index-of($months, lower-case($parts[2])), Month[. castable as xs:integer])[1]"/>
    <vivo:dateTimeValue>
      <vivo:DateTimeValue rdf:about="{$work}-date">
        <vivo:dateTime rdf:datatype="http://www.w3.org/2001/XMLSchema#dateTime">
          <xsl:value-of select="concat($parts[1], '-', format-number(number(($month, 1)[1]), '00'), '-',
              format-number(number((Day, 1)[1]), '00'), 'T00:00:00')"/>
        </vivo:dateTime>
        <vivo:dateTimePrecision
            rdf:resource="http://vivoweb.org/ontology/core#year{if ($month) then 'Month' else ''}{if (Day) then 'Day' else ''}Precision"/>
      </vivo:DateTimeValue>
    </vivo:dateTimeValue>
  </xsl:template>

  <xsl:template match="MedlinePgn">
    <xsl:variable name="pages" select="tokenize(tokenize(., '[,;]')[1], '-')"/>
    <bibo:pageStart><xsl:value-of select="$pages[1]"/></bibo:pageStart>
    <xsl:if test="$pages[2]">
      <bibo:pageEnd>
        <xsl:value-of select="concat(substring($pages[1], 1, string-length($pages[1]) - string-length($pages[2])), $pages[2])"/>
      </bibo:pageEnd>
    </xsl:if>
  </xsl:template>

  <xsl:template match="Author">
    <xsl:param name="work"/>
    <xsl:param name="rank"/>
    <xsl:param name="author"/>
    <vivo:relatedBy>
      <vivo:Authorship rdf:about="{$author}-role">
        <vivo:rank rdf:datatype="http://www.w3.org/2001/XMLSchema#int"><xsl:value-of select="$rank"/></vivo:rank>
        <vivo:relates rdf:resource="{$work}"/>
        <vivo:relates>
          <xsl:choose>
            <xsl:when test="CollectiveName">
              <foaf:Organization rdf:about="{$author}">
                <rdfs:label><xsl:value-of select="normalize-space(CollectiveName)"/></rdfs:label>
                <vivo:relatedBy rdf:resource="{$author}-role"/>
              </foaf:Organization>
            </xsl:when>
            <xsl:otherwise>
              <foaf:Person rdf:about="{$author}">
                <rdfs:label><xsl:value-of select="LastName, (ForeName, Initials)[1]" separator=", "/></rdfs:label>
                <vivo:relatedBy rdf:resource="{$author}-role"/>
                <xsl:for-each select="Identifier[@Source = 'ORCID']">
                  <vivo:orcidId rdf:resource="https://orcid.org/{substring(., string-length(.) - 18)}"/>
                </xsl:for-each>
                <obo:ARG_2000028><xsl:sequence select="my:card(., $author)"/></obo:ARG_2000028>
              </foaf:Person>
            </xsl:otherwise>
          </xsl:choose>
        </vivo:relates>
      </vivo:Authorship>
    </vivo:relatedBy>
  </xsl:template>

  <xsl:function name="my:card">
    <xsl:param name="person"/>
    <xsl:param name="iri"/>
    <vcard:Individual rdf:about="{$iri}-card">
      <obo:ARG_2000029 rdf:resource="{$iri}"/>
      <vcard:hasName>
        <vcard:Name rdf:about="{$iri}-name">
          <vcard:familyName><xsl:value-of select="$person/LastName"/></vcard:familyName>
          <xsl:for-each select="($person/ForeName, $person/Initials)[1]">
            <vcard:givenName><xsl:value-of select="."/></vcard:givenName>
          </xsl:for-each>
          <xsl:for-each select="$person/Suffix">
            <vcard:honorificSuffix><xsl:value-of select="."/></vcard:honorificSuffix>
          </xsl:for-each>
        </vcard:Name>
      </vcard:hasName>
      <xsl:if test="$person/AffiliationInfo">
        <vcard:hasOrganizationName>
          <vcard:OrganizationName rdf:about="{$iri}-affiliation">
            <xsl:for-each select="$person/AffiliationInfo/Affiliation">
              <vcard:organizationName><xsl:value-of select="normalize-space()"/></vcard:organizationName>
            </xsl:for-each>
          </vcard:OrganizationName>
        </vcard:hasOrganizationName>
      </xsl:if>
      <xsl:for-each select="$person/AffiliationInfo/Affiliation[contains(., '@')]">
        <xsl:analyze-string select="." regex="[A-Za-z0-9_.+\-]+@[A-Za-z0-9\-]+(\.[A-Za-z0-9\-]+)+">
          <xsl:matching-substring>
            <xsl:variable name="email" select="."/>
            <xsl:variable name="placed" select="$person/../Author[AffiliationInfo]"/>
            <xsl:variable name="holders" select="$placed[AffiliationInfo[contains(., concat(' ', $email))]]"/>
            <xsl:variable name="owners" select="
                if (count($holders) = 1 and (count($placed) gt 1 or count($person/../Author) = 1)) then $holders
                else $holders[contains(lower-case(substring-before($email, '@')), lower-case(LastName))]"/>
            <xsl:if test="count($owners) = 1 and $owners[1] is $person">
              <vcard:hasEmail>
                <vcard:Email rdf:about="{$iri}-email"><vcard:email><xsl:value-of select="."/></vcard:email></vcard:Email>
              </vcard:hasEmail>
            </xsl:if>
          </xsl:matching-substring>
        </xsl:analyze-string>
      </xsl:for-each>
    </vcard:Individual>
  </xsl:function>

  <xsl:function name="my:slug">
    <xsl:param name="author"/>
    <xsl:sequence select="encode-for-uri(lower-case(translate(normalize-space(concat($author/(CollectiveName, LastName)[1],
        ' ', substring($author/(ForeName, Initials)[1], 1, 1))), ' ', '-')))"/>
  </xsl:function>
</xsl:stylesheet>
