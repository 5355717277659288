"""Sets of records to link, and the measures of a result."""

import csv
import gzip
import random
import re
from dataclasses import dataclass, replace
from functools import cache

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

    def swapped(self):
        return Case(self.incoming, self.known, {known: {i} for i, each in self.truth.items() for known in each})

    def part(self, records):
        truth = {place: self.truth[i] for place, i in enumerate(records) if i in self.truth}
        return Case(self.known, [self.incoming[i] for i in records], truth)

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


@cache
def _real_authors(harvest):
    articles = {}
    for path in sorted((harvest / "pubmed").glob("*.xml.gz")):
        with gzip.open(path) as file:
            articles |= {each.findtext(".//PMID"): each for each in etree.parse(file).iter("PubmedArticle")}
    paths = {"given": "ForeName", "family": "LastName", "affiliation": ".//Affiliation", "orcid": "Identifier"}
    authors = []
    for article in articles.values():
        team = [
            {key: each.findtext(at) for key, at in paths.items()} for each in article.iterfind(".//Author[LastName]")
        ]
        for author in team:
            email = re.search(r"[\w.-]+@[\w.-]+\w", author["affiliation"] or "")
            others = [each["family"] for each in team if each is not author]
            authors.append(author | {"email": email and email[0], "coauthors": others})
    return authors


def planted_authors(harvest, seed, staff_count=None):
    """300 of the staff, among the real authors of PubMed articles. Most are there as an initial and a surname.

    The staff's names were drawn from those same articles, so many a real author has a namesake among them.
    """
    rng = random.Random(seed)
    authors, rows = list(_real_authors(harvest)), rows_of(harvest / "csv/people-synthetic.csv")
    staff = [
        {
            "given": row["FIRST_NAME"],
            "family": row["LAST_NAME"],
            "affiliation": f"Department of {rng.choice(people.DEPARTMENTS)}, Example University",
            "orcid": f"0000-0009-{i // 1000:04}-{i % 1000:03}X" if rng.random() < 0.4 else None,
            "email": row["EMAIL"],
            "coauthors": [each["LAST_NAME"] for each in rng.sample(rows, rng.randrange(9))],
        }
        for i, row in enumerate(rng.sample(rows, staff_count or len(rows)))
    ]
    truth = {len(authors) + i: {i} for i in range(300)}
    for person in staff[:300]:
        place = rng.choice(["", ", Exampleton, FL, USA.", " College of Medicine, Exampleton, Florida 32610."])
        team = [each for each in person["coauthors"] if rng.random() < 0.4]
        authors.append(
            {
                "given": person["given"][0] if rng.random() < 0.57 else person["given"],
                "family": person["family"],
                "affiliation": person["affiliation"] + place if rng.random() < 0.7 else None,
                "orcid": f"https://orcid.org/{person['orcid']}" if person["orcid"] and rng.random() < 0.4 else None,
                "email": person["email"] if rng.random() < 0.1 else None,
                "coauthors": team + [each["LAST_NAME"] for each in rng.sample(rows, 3)],
            }
        )
    labelled = (
        [row | {"label": f"{row['family']}, {row['given'] or ''}"} for row in each] for each in (staff, authors)
    )
    return Case(*labelled, truth)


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


def restaurants(count, overlap, seed=1):
    """Two guides. Chains share a name, and the restaurants of one hotel an address and a telephone."""
    rng = random.Random(seed)
    words = people.words(np.random.default_rng(seed), [], 2 * count + 160)
    cities, streets, cuisines, names = words[:6], words[6:140], words[140:160], words[160:]
    places = []
    for name in names:
        place = {
            "name": rng.choice(["{}", "{}", "Cafe {}", "{}'s", "{} Grill", "The {} Room"]).format(name),
            "address": f"{rng.randrange(1, 3000)} {rng.choice(streets)} {rng.choice(['Street', 'Avenue'])}",
            "city": rng.choice(cities),
            "phone": f"{rng.choice([212, 310, 404])}-{rng.randrange(200, 999)}-{rng.randrange(10_000):04}",
            "cuisine": rng.choice(cuisines),
        }
        same = rng.choices([[], ["name", "cuisine"], ["address", "city"], ["address", "city", "phone"]], [90, 3, 4, 3])
        other = rng.choice(places or [place])
        places.append(place | {key: other[key] for key in same[0]})
    rng.shuffle(places)

    def listed(place):
        ending = rng.choices(["", " Restaurant", f" ({place['city']})"], [8, 1, 1])[0]
        address = place["address"].replace("Street", "St.").replace("Avenue", "Ave.")
        return {
            "name": _typo(rng, place["name"]) if rng.random() < 0.05 else place["name"].lower() + ending,
            "address": address + (f" between {rng.choice(streets)} and 5th" if rng.random() < 0.2 else ""),
            "city": place["city"] + rng.choice(["", "", " City"]),
            "phone": place["phone"].replace("-", "/", 1)[: 8 if rng.random() < 0.05 else None].ljust(12, "0"),
            "cuisine": rng.choice([place["cuisine"], f"{place['cuisine']} (new)", rng.choice(cuisines)]),
        }

    return _overlapping(places, overlap, listed)


def voters(count, overlap, seed=1):
    """One register in two years. A household shares a surname and an address; people move, marry and age."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    givens, families, streets = (people.words(numbers, [], size) for size in (1500, 20_000, count // 10 + 5))

    def common(pool):
        return pool[int(10 * (len(pool) / 10) ** rng.random()) - 10]

    def home():
        street = rng.randrange(len(streets))
        return {"street": f"{rng.randrange(1, 400)} {streets[street]} Rd", "zip": str(27_000 + street % 60)}

    found = []
    while len(found) < 2 * count:
        household = {"last_name": common(families), **home()}
        for _ in range(rng.choice([1, 1, 2, 2, 3, 4])):
            names = {"first_name": common(givens), "middle_name": common(givens)}
            found.append(household | names | {"age": str(rng.randrange(18, 90)), "sex": rng.choice("FM")})
    rng.shuffle(found)

    def later(voter):
        voter = voter | (home() if rng.random() < 0.25 else {}) | {"age": str(int(voter["age"]) + rng.choice([1, 2]))}
        return voter | {
            "last_name": common(families) if rng.random() < 0.04 else voter["last_name"],
            "first_name": _typo(rng, voter["first_name"]) if rng.random() < 0.05 else voter["first_name"],
            "middle_name": voter["middle_name"][: rng.choice([0, 1, None, None])],
        }

    return _overlapping(found[: 2 * count], overlap, later)


def _overlapping(entities, overlap, written):
    count = len(entities) // 2
    start = count - round(count * overlap)
    truth = {i: {start + i} for i in range(count - start)}
    return Case(entities[:count], list(map(written, entities[start : start + count])), truth)


def _letters(rng):
    return "".join(rng.choices("ABCDEFGHKLMPRSTVWXZ", k=3))


def _typo(rng, value):
    return people.typo(value, rng.randrange(1000), rng.randrange(1000))
