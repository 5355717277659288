"""What the rules need to know of English, and of its learned vocabulary. Nothing here is about one ontology."""


def _groups(text: str) -> list[list[str]]:
    return [group.split() for group in text.split(",")]


FILLERS = frozenset(["of", "the", "an", "in"])
"""They may come and go inside a term. "A" may not: it is also the letter of "vitamin A"."""

LINKS = frozenset(["to", "with", "without", "and", "or", "by", "from", "for", "on", "not", "non", "no", "than"])
"""A term with one of these means something else in another order."""

ASIDES: frozenset[str] = frozenset(
    *_groups("left right both bilateral unilateral his her their its mild moderate severe marked")
)
"""Words of side, owner and degree, which may interrupt a term."""

[PREFIXES] = _groups("non pre sub post anti peri hypo hyper intra inter extra micro macro multi")
"""A hyphen after one of these does not end the word."""

[ENDINGS] = _groups("""ically ational ation ative ating ated ally ical ness ment ence ency ance ate ism ity ial ium
    ous ive ion ing ary ent ant ed ly ic ia al ar us um is y a e""")

ADJECTIVE_ENDINGS = ("ic", "al", "ar", "ous", "ary")

[OTHER_ADJECTIVES] = _groups("cardiac auditory palatine bony ovarian uterine penile infantile")
"""Those of ``FAMILIES`` that no such ending marks."""

DENIALS = ["absence", "lack", "free"]
"""With "of", they deny what follows. Without it, they name a kind of it: "absence seizure", "free fluid"."""

PLURALS = {
    "ies": "y", "oses": "osis", "yses": "ysis", "eses": "esis", "sses": "ss", "uses": "us", "xes": "x", "ches": "ch",
    "shes": "sh", "omata": "oma", "ae": "a", "ss": "ss", "us": "us", "is": "is", "s": "", "i": "us",
}  # fmt: skip

CONJUNCTIONS = frozenset(["and", "or"])

# NCBO's default for its parameter stop_words: https://github.com/ncbo/ncbo_annotator
STOP_WORDS: frozenset[str] = frozenset(
    *_groups("""
    a above after against all alone always am amount an and any are around as at back be before behind below between
    bill both bottom by call can co con de detail do done down due during each eg eight eleven empty ever every few
    fill find fire first five for former four from front full further get give go had has hasnt he her hers him his i
    ie if in into is it last less ltd many may me mill mine more most mostly must my name next nine no none nor not
    nothing now of off often on once one only or other others out over part per put re same see serious several she
    show side since six so some sometimes still take ten the then third this thick thin three through to together top
    toward towards twelve two un under until up upon us very via was we well when while who whole will with within
    without you yourself yourselves""")
)

SINGULARS = dict(
    _groups("""
    feet foot, teeth tooth, mice mouse, lice louse, geese goose, men man, women woman, children child, calves calf,
    halves half, leaves leaf, hooves hoof, lives life, testes testis, pelves pelvis, axes axis, irides iris,
    irises iris, lenses lens, gases gas, crises crisis, bases base, metastases metastasis, indices index, apices apex,
    cortices cortex, vertices vertex, vortices vortex, matrices matrix, appendices appendix, varices varix,
    cervices cervix, helices helix, calyces calyx, phalanges phalanx, meninges meninx, halluces hallux,
    foramina foramen, lumina lumen, corpora corpus, femora femur, genera genus, viscera viscus, ganglia ganglion,
    mitochondria mitochondrion, criteria criterion, phenomena phenomenon, spermatozoa spermatozoon, ova ovum,
    septa septum, strata stratum, spectra spectrum, sera serum, maxima maximum, minima minimum, quanta quantum,
    foci focus, loci locus, gyri gyrus, nevi nevus, rami ramus, aches ache, headaches headache, causes cause,
    series series, species species, caries caries, facies facies, lens lens, pons pons, news news""")
)

RESPELLINGS = dict(_groups("grey gray, disc disk, sulphur sulfur, sulphate sulfate, ageing aging, mould mold"))

FAMILIES = _groups(
    # Nouns whose adjective comes from Latin or Greek.
    """
    kidney renal, liver hepatic, heart cardiac, lung pulmonary, stomach gastric, skin cutaneous,
    eye ocular ophthalmic, joint articular, lip labial, hearing auditory,
    gum gingiva gingival, nail ungual, palate palatal palatine, limb extremity, nervous neurologic neurological,
    nose nasal, mouth oral, tooth dental, tongue lingual, bone bony osseous, muscle muscular, ear auricular aural otic,
    face facial, spine spinal, rib costal, chest thorax thoracic, abdomen abdominal, testis testicle testicular,
    ovary ovarian, uterus uterine, artery arterial, vein venous, palm palmar, sole plantar, eyelid palpebral,
    cortex cortical, larynx laryngeal, pharynx pharyngeal, phalanx phalangeal, meninx meningeal, femur femoral,
    ventricle ventricular, clavicle clavicular, follicle follicular, vesicle vesicular, mandible mandibular,
    embryo embryonic embryonal, fetus fetal, skeleton skeletal, atrium atrial, aorta aortic, pelvis pelvic,
    anus anal, penis penile, urine urinary, spleen splenic, pancreas pancreatic, colon colonic, iris iridal,
    vision visual, infant infantile, nucleus nuclear, cell cellular, axon axonal, ulna ulnar, radius radial,
    sun solar, moon lunar, star stellar, galaxy galactic,"""
    # Words whose derivation no rule of endings covers.
    """
    short shortened shortening shortness, long elongated elongation, wide widened widening broad,
    thick thickened thickening, thin thinning, narrow narrowed narrowing, flat flattened flattening,
    weak weakness, stiff stiffness, fused fusion, dilated dilation dilatation, cleft clefting, delay delayed,
    large enlarged enlargement, deficient deficiency deficit, impaired impairment, loss lost,"""
    # Words that technical prose uses for each other.
    """
    abnormality abnormal anomaly anomalous malformation malformed defect deformity,
    absent absence aplasia aplastic agenesis missing lack,
    hypoplasia hypoplastic underdeveloped underdevelopment, extra supernumerary,
    tumor neoplasm neoplasia, disease disorder, decreased decrease decreasing reduced reduction diminished,
    increased increase increasing elevated elevation raised,
    1 i, 2 ii, 3 iii, 4 iv, first 1st, second 2nd, third 3rd, fourth 4th, fifth 5th"""
)
