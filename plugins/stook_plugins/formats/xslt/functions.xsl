<!-- Every stylesheet imports this, below all of its own modules. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:stook="urn:stook"
    xmlns:common="http://exslt.org/common" xmlns:dates="http://exslt.org/dates-and-times"
    xmlns:authors="java:org.vivoweb.harvester.util.xslt.AuthorTools"
    xmlns:hash="java:org.vivoweb.harvester.util.xslt.StringHash" exclude-result-prefixes="#all">

  <xsl:param name="stook:record" as="xs:string" select="''"/>
  <xsl:param name="stook:digests" as="xs:string" select="'{}'"/>
  <xsl:param name="stook:now" as="xs:string" select="string(current-dateTime())"/>

  <!-- Saxon numbers trees from the start of its process. Here they count from the record's, which its key names. -->
  <xsl:variable name="stook:first-tree" select="xs:integer(substring(generate-id(/), 2))"/>
  <xsl:function name="stook:id" as="xs:string">
    <xsl:param name="node" as="node()?"/>
    <xsl:variable name="id" select="generate-id($node)"/>
    <xsl:variable name="tree" select="replace($id, '^(d|tt)(\d+).*$', '$2')"/>
    <xsl:sequence select="
      if ($node instance of attribute() and $node/..)
        then stook:id($node/..) || 'a' || index-of($node/../@*/node-name(), node-name($node))
      else if ($tree = $id) then $id
      else $stook:record || 'd' || translate(string(xs:integer($tree) - $stook:first-tree), '-', 'm')
        || substring-after($id, $tree)"/>
  </xsl:function>

  <xsl:function name="stook:current-dateTime"><xsl:sequence select="xs:dateTime($stook:now)"/></xsl:function>
  <xsl:function name="stook:current-date"><xsl:sequence select="xs:date(stook:current-dateTime())"/></xsl:function>
  <xsl:function name="stook:current-time"><xsl:sequence select="xs:time(stook:current-dateTime())"/></xsl:function>
  <xsl:function name="dates:dateTime"><xsl:sequence select="dates:date-time()"/></xsl:function>
  <xsl:function name="dates:date-time"><xsl:sequence select="replace(string(stook:current-dateTime()), '\.\d+', '')"/></xsl:function>
  <xsl:function name="dates:date"><xsl:sequence select="string(stook:current-date())"/></xsl:function>

  <xsl:function name="stook:text" as="xs:string">
    <xsl:param name="tree"/>
    <xsl:sequence select="if ($tree/*) then serialize($tree, map{'omit-xml-declaration': false()}) else string($tree)"/>
  </xsl:function>

  <xsl:function name="common:node-set"><xsl:param name="tree"/><xsl:sequence select="$tree"/></xsl:function>

  <xsl:function name="authors:normalizeAuthorName" as="xs:string">
    <xsl:param name="family"/>
    <xsl:param name="given"/>
    <xsl:param name="middle"/>
    <xsl:variable name="words" select="tokenize(lower-case(string($family)), ' ')"/>
    <xsl:variable name="name" select="string-join($words ! (upper-case(substring(., 1, 1)) || substring(., 2)), ' ')"/>
    <xsl:variable name="initials" select="upper-case(substring(string($given), 1, 1) || substring(string($middle), 1, 1))"/>
    <xsl:sequence select="if ($name) then replace($name || ' ' || $initials, '^\s+|\s+$', '') else ''"/>
  </xsl:function>

  <!-- XPath has no digests. An unknown one is asked for in a message, and the record is run again with the answers. -->
  <xsl:variable name="stook:known" select="parse-json($stook:digests)"/>
  <xsl:function name="stook:digest" as="xs:string">
    <xsl:param name="algorithm"/>
    <xsl:param name="text"/>
    <xsl:variable name="question" select="$algorithm || ':' || encode-for-uri(string($text))"/>
    <xsl:if test="empty($stook:known($question))">
      <xsl:message select="'urn:stook:digest:' || $question || ';'"/>
    </xsl:if>
    <xsl:sequence select="($stook:known($question), '0')[1]"/>
  </xsl:function>
  <xsl:function name="hash:getMD5">
    <xsl:param name="text"/>
    <xsl:sequence select="stook:digest('md5', $text)"/>
  </xsl:function>
  <xsl:function name="hash:getSHA256">
    <xsl:param name="text"/>
    <xsl:sequence select="stook:digest('sha256', $text)"/>
  </xsl:function>
</xsl:stylesheet>
