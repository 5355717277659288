"""Sets of records to link, and the measures of a result."""

import csv
import gzip
import random
from dataclasses import dataclass, replace

import numpy as np
from lxml import etree

import people
from stook_services.matcher import linking
from stook_services.matcher.linking import Field, Outcome, Side, Values


def side(rows):
    """A cell that is a list is many values."""
    fields = {}
    for name in {name for row in rows for name in row}:
        cells = [each if isinstance(each := row.get(name), list) else [each] for row in rows]
        records = np.repeat(np.arange(len(rows)), list(map(len, cells)))
        fields[name] = Values([value for cell in cells for value in cell], records)
    return Side(len(rows), fields)


def results(matches):
    """For each record, its outcome and its pairs."""
    found = [(Outcome(outcome), []) for outcome in matches.outcomes]
    for incoming, known, score in zip(matches.incoming, matches.known, matches.score, strict=True):
        found[incoming][1].append((int(known), float(score)))
    return found


@dataclass
class Quality:
    links: int
    precision: float
    f1: float
    reached: float  # of the records with a partner, the share that has it as a link or in review
    f1_with_reviews: float


@dataclass
class Case:
    known: list
    incoming: list
    truth: dict  # for an incoming record, the known ones that it is

    @property
    def fields(self):
        return [Field(name) for name in self.known[0]]

    def only(self, *names):
        known, incoming = (
            [{name: row[name] for name in names} for row in rows] for rows in (self.known, self.incoming)
        )
        return replace(self, known=known, incoming=incoming)

    def learn(self):
        return linking.learn(side(self.known), side(self.incoming), self.fields)

    def match(self, model=None, **options):
        return linking.match(model or self.learn(), side(self.known), side(self.incoming), **options)

    def quality(self, model=None):
        found = results(self.match(model))
        right = {i for i, (_, pairs) in enumerate(found) if self.truth.get(i, set()) & {known for known, _ in pairs}}
        links = {i for i, (outcome, _) in enumerate(found) if outcome == Outcome.LINK}
        return Quality(
            links=len(links),
            precision=len(links & right) / len(links) if links else 1,
            f1=2 * len(links & right) / max(len(links) + len(self.truth), 1),
            reached=len(right) / max(len(self.truth), 1),
            f1_with_reviews=2 * len(right) / max(len(links | right) + len(self.truth), 1),
        )


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read(folder):
    known, incoming, truth = (rows_of(next(folder.glob(f"{name}.csv*"))) for name in ("left", "right", "truth"))
    left, right = ({row.pop("id"): i for i, row in enumerate(rows)} for rows in (known, incoming))
    return Case(known, incoming, {right[pair["right_id"]]: {left[pair["left_id"]]} for pair in truth})


def invented_people(folder, count, **options):
    people.generate(folder, count, count, **options)
    return read(folder)


def with_duplicates(case, seed=1, *, garbled):
    """A fifth of the known records are there twice."""
    rng = random.Random(seed)
    twins = {old: len(case.known) + i for i, old in enumerate(rng.sample(range(len(case.known)), len(case.known) // 5))}

    def copy(value):
        chance = rng.random() if garbled and value else 1
        return "" if chance < 0.15 else _typo(rng, value) if chance < 0.25 else value

    copies = [{name: value if name == "orcid" else copy(value) for name, value in case.known[i].items()} for i in twins]
    truth = {i: known | {twins[each] for each in known if each in twins} for i, known in case.truth.items()}
    return Case(case.known + copies, case.incoming, truth)


def planted_authors(harvest, seed):
    """300 of the staff, among the real authors of PubMed articles. Most are there as an initial and a surname."""
    rng = random.Random(seed)
    articles = {}
    for path in sorted((harvest / "pubmed").glob("*.xml.gz")):
        with gzip.open(path) as file:
            articles |= {each.findtext(".//PMID"): each for each in etree.parse(file).iter("PubmedArticle")}
    paths = {"given": "ForeName", "family": "LastName", "affiliation": ".//Affiliation", "orcid": "Identifier"}
    authors = [
        {name: author.findtext(path) for name, path in paths.items()}
        for article in articles.values()
        for author in article.iterfind(".//Author[LastName]")
    ]
    subjects = people.DEPARTMENTS
    staff = [
        {
            "given": row["FIRST_NAME"],
            "family": row["LAST_NAME"],
            "affiliation": f"Department of {rng.choice(subjects)}, Example University",
            "orcid": f"0000-0009-{i // 1000:04}-{i % 1000:03}X" if rng.random() < 0.4 else None,
        }
        for i, row in enumerate(rows_of(harvest / "csv/people-synthetic.csv"))
    ]
    truth = {}
    for i in rng.sample(range(len(staff)), 300):
        person = staff[i]
        truth[len(authors)] = {i}
        place = rng.choice(["", ", Exampleton, FL, USA.", " College of Medicine, Exampleton, Florida 32610."])
        authors.append(
            {
                "given": person["given"][0] if rng.random() < 0.57 else person["given"],
                "family": person["family"],
                "affiliation": person["affiliation"] + place if rng.random() < 0.7 else None,
                "orcid": f"https://orcid.org/{person['orcid']}" if person["orcid"] and rng.random() < 0.4 else None,
            }
        )
    return Case(staff, authors, truth)


def organisations(count, overlap, seed=1):
    """Names alone, shortened, reordered and mistyped."""
    rng = random.Random(seed)
    towns = people.words(np.random.default_rng(seed), [], count // 2, ("", "ton", "burg"))
    shapes = [*people.ORG_FORMS, *(f"{{}} School of {each}" for each in people.DEPARTMENTS[:8])]
    names = rng.sample([shape.format(town) for town in towns for shape in shapes], 2 * count)

    def garbled(name):
        words = [people.SHORT.get(word, word) if rng.random() < 0.4 else word for word in name.split()]
        name = " ".join(words[1:] + words[:1] if rng.random() < 0.15 else words)
        return rng.choice(["", "", "", "The "]) + (_typo(rng, name) if rng.random() < 0.3 else name)

    return _overlapping([{"name": each} for each in names], overlap, lambda row: {"name": garbled(row["name"])})


def products(count, overlap, seed=1):
    """Two shops' listings. Models of one line differ in a few characters, and the shops in their wording."""
    rng = random.Random(seed)
    words = people.words(np.random.default_rng(seed), [], 700)
    brands, sorts, features = words[:40], words[40:100], words[100:]
    items = []
    while len(items) < 2 * count:
        brand, sort, line, usual = rng.choice(brands), rng.choice(sorts), _letters(rng), rng.sample(features, 5)
        for number in rng.sample(range(100, 999), rng.choice([1, 1, 2, 3, 5])):
            items.append((brand, sort, f"{line}-{number}", usual + rng.sample(features, 2), rng.uniform(20, 900)))
    rng.shuffle(items)

    def listing(item, is_other_shop):
        brand, sort, model, its, price = item
        model = model.replace("-", rng.choice(["", "-", " "])) if is_other_shop else model
        title = [brand, model, *rng.sample(its, 2), sort] if is_other_shop else [brand, *its[:3], sort, model]
        return {
            "title": " ".join(title),
            "description": " ".join(rng.sample(its, 4) + rng.sample(features, 6)) if rng.random() < 0.8 else "",
            "price": f"{price * rng.uniform(0.9, 1.1):.2f}" if rng.random() < 0.5 else "",
        }

    case = _overlapping(items[: 2 * count], overlap, lambda item: listing(item, True))
    return replace(case, known=[listing(item, False) for item in case.known])


def _overlapping(entities, overlap, written):
    count = len(entities) // 2
    start = count - round(count * overlap)
    truth = {i: {start + i} for i in range(count - start)}
    return Case(entities[:count], list(map(written, entities[start : start + count])), truth)


def _letters(rng):
    return "".join(rng.choices("ABCDEFGHKLMPRSTVWXZ", k=3))


def _typo(rng, value):
    return people.typo(value, rng.randrange(1000), rng.randrange(1000))
