"""Stylesheets for the tests."""

from support import short, stook

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def sheet(*declarations, version="2.0", **prefixes):
    """Its first declaration is on line 3. A prefix's _ stands for a hyphen."""
    prefixes = {"rdf": RDF, "e": "http://e/", "xs": "http://www.w3.org/2001/XMLSchema", **prefixes}
    declared = " ".join(f'xmlns:{prefix.replace("_", "-")}="{iri}"' for prefix, iri in prefixes.items())
    start = f'<xsl:stylesheet xmlns:xsl="http://www.w3.org/1999/XSL/Transform"\n  version="{version}" {declared}>'
    return "\n".join([start, *declarations, "</xsl:stylesheet>"])


def says(subject="s", each="/", **values):
    """A template that gives each node the values of some expressions."""
    said = "".join(f'<e:{name}><xsl:value-of select="{value}"/></e:{name}>' for name, value in values.items())
    node = f'<rdf:Description rdf:about="http://e/{subject}">{said}</rdf:Description>'
    return (
        f'<xsl:template match="/"><rdf:RDF><xsl:for-each select="{each}">{node}</xsl:for-each></rdf:RDF></xsl:template>'
    )


# One triple for each record: its base and id, and its fields as prefix:name=text or prefix:name>resource.
LAYOUT = sheet(
    says(
        "record",
        "rdf:RDF",
        has="""for $row in rdf:Description return (concat(@xml:base, '#'[$row/@rdf:ID], $row/@rdf:ID, $row/@rdf:about),
            for $f in $row/(* except rdf:type) return
                concat(name($f), if ($f/@rdf:resource) then concat('>', $f/@rdf:resource) else concat('=', $f)))""",
    )
)


def records(lines):
    return sorted(line.split('"', 1)[1].rpartition('"')[0].replace("http://e/", "") for line in lines)


def translated(location, **options):
    return {"from": location, "format": {"use": "xslt", "stylesheet": "m.xsl", **options}, "guard": False}


def run(project, stylesheet, *flags, content="<a/>", name="in.xml", code=0):
    """The outcome of ``stook map``, with its statements in short as ``said``."""
    arguments = project.write("m.xsl", stylesheet), "--input", project.write(name, content), "--base", "http://e/"
    outcome = stook("map", *arguments, *flags, code=code)
    outcome.said = short(outcome)
    return outcome
