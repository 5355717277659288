"""Small ontologies, written for the annotator's tests."""


def term(name, label, *lines):
    return "\n".join(["", "[Term]", f"id: {name}", f"name: {label}", *lines, ""])


def obo(*terms):
    return "format-version: 1.4\nontology: t\n" + "".join(terms)


def sign(number, label, *lines, parent=0):
    return term(f"S:{number}", label, f"is_a: S:{parent}", *lines)


def of_type(code):
    return f'property_value: umls:tui "{code}" xsd:string'


SIGNS = obo(
    term("S:0", "clinical sign"),
    sign(1, "Seizure", 'synonym: "Convulsion" EXACT []', 'synonym: "Fit" RELATED []', of_type("T184"), "alt_id: S:901"),
    sign(2, "Focal seizure", 'def: "It begins on one side." []', "xref: UMLS:C01", of_type("T047"), parent=1),
    sign(3, "Focal motor seizure", "is_a: S:4", of_type("T048"), parent=2),
    sign(4, "Motor disturbance"),
    sign(5, "Tumor of the kidney", of_type("T191")),
    sign(6, "Anemia", "xref: D:3"),
    sign(7, "Atrial septal defect", 'synonym: "ASD" EXACT []'),
    sign(8, "Hand pain"),
    sign(9, "Foot pain"),
    sign(10, "Left to right shunt"),
    sign(11, "Vitamin A deficiency"),
    sign(12, "Ménière disease"),
    sign(13, "Ataxia"),
    sign(14, "Absence of speech"),
    sign(15, "Aplasia/Hypoplasia of the thumb"),
    sign(16, "Preauricular pit"),
    sign(17, "Stem cell"),
    sign(18, "Side"),
    sign(19, "100"),
    sign(20, "Straße sign"),
    sign(21, "E. coli infection"),
    sign(22, "Carcinoma in situ"),
    sign(23, "Seizure cluster"),
    sign(24, "Testis"),
    term("S:900", "Grand mal", "is_obsolete: true", "replaced_by: S:1"),
)
DISEASES = obo(
    term("D:0", "disease"),
    term("D:1", "Epilepsy", "is_a: D:0"),
    term("D:2", "Partial epilepsy", "is_a: D:1", "xref: UMLS:C01"),
    term("D:3", "Blood poverty", "is_a: D:0"),
    term("D:4", "Seizure cluster syndrome", "is_a: D:0"),
)
MAPPINGS = """#curie_map:
#  SIGN: http://purl.obolibrary.org/obo/S_
subject_id\tpredicate_id\tobject_id\tpredicate_modifier
SIGN:1\tskos:broadMatch\tD:1\t
SIGN:1\tskos:exactMatch\tMESH:D012640\t
SIGN:13\tskos:exactMatch\tD:1\tNot
"""


def clinic(project, **settings):
    project.write("signs.obo", SIGNS), project.write("diseases.obo", DISEASES), project.write("m.sssom.tsv", MAPPINGS)
    signs = {"from": "signs.obo", "ontology": {"acronym": "S", "roots": ["S:0"]}}
    diseases = {"from": "diseases.obo", "ontology": "D"}
    return project.configure({"store": False, **settings}, signs=signs, diseases=diseases, maps="m.sssom.tsv")


def with_ontology(project, content, name="t.obo", ontology="T", **source):
    project.write(name, content)
    return project.configure({"store": False}, t={"from": name, "ontology": ontology, "guard": False, **source})


def found(project, text, *options):
    return [each["concept"] for each in project("annotate", "--text", text, *options).json["mentions"]]


def listed(project, *keys):
    return [tuple(each[key] for key in keys) for each in project("ontology", "list", "--json").json["ontologies"]]
