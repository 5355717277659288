"""Invented people on two lists, with the mistakes that real lists have. Writes left.csv, right.csv and truth.csv.

Each person is at most once on each side. Of all people, 8% are a relative of another (the same family name and city,
and one in 20 a twin), and 3% a namesake (the same whole name, and a third the same organisation too).
"""

import argparse
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl

_GIVEN = """James:Jim Maria Wei Robert:Bob Mary:Molly John:Jack Michael:Mike Anna:Annie David:Dave José:Pepe
Elizabeth:Liz William:Bill Jing Mohammed:Mo Jennifer:Jenny Richard:Dick Thomas:Tom Susan:Sue Yan Daniel:Dan
Margaret:Peggy Christopher:Chris Katherine:Kate Joseph:Joe Sarah:Sally Charles:Chuck Patricia:Trish Ahmed Priya
Andrew:Andy Rebecca:Becky Anthony:Tony François Barbara:Barb Hiroshi Edward:Ted Olga Stephen:Steve Fatima
Alexander:Sasha Deborah:Debbie Jürgen Nicholas:Nick Zoë Matthew:Matt Victoria:Vicky Søren Benjamin:Ben Inés
Francisco:Paco Min Samuel:Sam Chloé Rajesh:Raj Timothy:Tim Łukasz Amanda:Mandy Björn Ngozi Giuseppe:Beppe"""
_FAMILY = """Wang Smith Li Zhang García Chen Johnson Liu Kim Müller Nguyễn Singh Williams Brown Lee Rodríguez Jones
Kumar Martínez Miller Silva Davis Hernández Yang Patel López Wilson González Anderson Park Taylor Sato Khan Pérez
Schmidt Moore Martin Rossi Ivanov Sánchez Suzuki O'Brien Thompson White Kowalski Novák Jensen Dubois Y\u0131lmaz Cohen
Andersson Ali Okafor MacDonald Schröder Lefèvre Gonçalves Sørensen Papadopoulos Nagy Tanaka"""
_ONSETS = "b br c ch d f g gr h j k l m n p r s sh st t v w z"
GIVEN, FAMILY = _GIVEN.split(), [*_FAMILY.split(), "van der Berg", "de la Cruz"]
SYLLABLES = [c + v + e for c in _ONSETS.split() for v in "aeiouaeiouéö" for e in ["", "", "", "n", "r", "l", "s"]]
ORG_FORMS = ["University of {}", "{} State University", "{} Institute of Technology", "{} Medical Center", "{} College"]
SHORT = {
    "University": "Univ.",
    "Institute": "Inst.",
    "Technology": "Tech.",
    "Medical": "Med.",
    "Center": "Ctr",
    "College": "Coll.",
}
_DEPARTMENTS = """Medicine Biology Chemistry Physics Engineering Psychology Mathematics Economics Nursing History
Surgery Education Law Sociology Pharmacy Geology Statistics Philosophy Linguistics Music Astronomy Anthropology"""
DEPARTMENTS = _DEPARTMENTS.split()


def fold(s: str) -> str:
    return unicodedata.normalize("NFKD", s.translate(str.maketrans("øłŁı", "olLi"))).encode("ascii", "ignore").decode()


def slug(pool: list[str]) -> list[str]:
    return ["".join(filter(str.isalpha, fold(word).lower())) for word in pool]


def take(pool: list[str], places: np.ndarray) -> pl.Series:
    return pl.Series(pool).gather(places)


def words(rng: np.random.Generator, head: list[str], n: int, endings: tuple[str, ...] = ("",)) -> list[str]:
    out = dict.fromkeys(head)
    while len(out) < n:
        for a, b, c, e in rng.integers(0, len(SYLLABLES), (n, 4)).tolist():
            out[
                (SYLLABLES[a] + SYLLABLES[b] + (SYLLABLES[c] if c % 4 == 0 else "")).title() + endings[e % len(endings)]
            ] = None
    return list(out)[:n]


def zipf(rng: np.random.Generator, k: int, n: int, shift: int, power: float = 1.0) -> np.ndarray:
    p = (np.arange(k) + float(shift)) ** -power
    return rng.choice(k, n, p=p / p.sum())


def typo(s: str, x: int, y: int) -> str:
    i, c = x % len(s), chr(48 + y // 4 % 10) if s[x % len(s)].isdigit() else chr(97 + y // 4 % 26)
    return (
        s[:i] + c + s[i + 1 :],
        s[:i] + s[i + 1 :],
        s[:i] + c + s[i:],
        s[:i] + s[i + 1 : i + 2] + s[i] + s[i + 2 :],
    )[y % 4] or s


def generate(
    out: str | Path, n_left: int, n_right: int, seed: int = 1, overlap: float = 0.7, noise: float = 1.0
) -> None:
    rng = np.random.default_rng(seed)
    shared = int(min(n_left, n_right) * overlap)
    n = n_left + n_right - shared
    nick = dict(g.split(":") for g in GIVEN if ":" in g)
    givens = words(rng, [g.split(":")[0] for g in GIVEN], 6000)
    families = words(rng, FAMILY, 80000, ("", "", "", "son", "ez", "ski", "man", "ov"))
    cities = words(rng, [], 1500, ("", "ton", "burg", "ville"))
    orgs = [ORG_FORMS[(i + i // 1500) % 5].format(cities[i % 1500]) for i in range(3000)]
    given, family, org = zipf(rng, 6000, n, 8, 1.15), zipf(rng, 80000, n, 10), zipf(rng, 3000, n, 10)
    city = np.where(rng.random(n) < 0.7, org % 1500, zipf(rng, 1500, n, 5))
    born = np.clip(rng.normal(2500, 4800, n), -14000, 13000).astype(np.int32) + rng.integers(0, 365, n, dtype=np.int32)
    kind, other, u = rng.random(n), rng.integers(0, n, n), rng.random(n)
    relative, namesake = kind < 0.08, kind > 0.97
    for col, mask in (
        (family, relative | namesake),
        (given, namesake),
        (city, relative),
        (born, relative & (u > 0.95)),
        (org, (relative | namesake) & (u < 0.33)),
    ):
        col[mask] = col[other[mask]]
    dept = zipf(rng, len(DEPARTMENTS), n, 3)
    style, number, orcid = rng.integers(0, 4, n), rng.integers(1, 100, n), rng.integers(10**10, 10**11, n)
    given_slug, family_slug = slug(givens), slug(families)
    domains = [f"{c}{('', 'su')[i // 1500]}.example" for i, c in enumerate(slug(cities) * 2)]

    def side(who: np.ndarray, level: float, prefix: str) -> pl.DataFrame:
        m, c = len(who), pl.col

        def chance(p: float) -> pl.Series:
            return pl.Series(rng.random(m) < p * level)

        moved = chance(0.12).to_numpy()
        o = np.where(moved, zipf(rng, 3000, m, 10), org[who])
        f = np.where(chance(0.03).to_numpy(), zipf(rng, 80000, m, 10), family[who])  # change of name
        g, fs, st = (
            take(given_slug, given[who]),
            take(family_slug, f),
            pl.Series(np.where(moved, rng.integers(0, 4, m), style[who])),
        )
        num, oid = pl.Series(number[who]).cast(str), pl.Series(orcid[who]).cast(str)
        df = pl.select(
            given_name=take(givens, given[who]),
            family_name=take(families, f),
            birth_date=pl.Series(born[who]).cast(pl.Date).cast(str),
            email=pl.when(st == 0)
            .then(g + "." + fs)
            .when(st == 1)
            .then(g.str.head(1) + fs)
            .when(st == 2)
            .then(fs + num)
            .otherwise(g.str.head(1) + fs + num)
            + "@"
            + take(domains, o),
            organisation=take(orgs, o),
            department=take(
                DEPARTMENTS, np.where(chance(0.1).to_numpy(), zipf(rng, len(DEPARTMENTS), m, 3), dept[who])
            ),
            city=take(cities, np.where(moved, o % 1500, city[who])),
            orcid="0000-0" + oid.str.head(3) + "-" + oid.str.slice(3, 4) + "-" + oid.str.tail(4),
        )

        def change(col: str, p: float, new: pl.Expr | None) -> pl.DataFrame:
            return df.with_columns(pl.when(chance(p)).then(new).otherwise(c(col)).alias(col))

        df = change("given_name", 0.25, c("given_name").replace(nick))
        df = change("given_name", 0.12, c("given_name").str.head(1) + ".")
        df = change("given_name", 0.06, c("given_name") + " " + take(givens, zipf(rng, 6000, m, 8)).str.head(1) + ".")
        df = change("family_name", 0.02, c("family_name") + "-" + take(families, zipf(rng, 80000, m, 10)))
        df = change("organisation", 0.3, c("organisation").str.replace_many(SHORT))
        df = change("birth_date", 0.04, c("birth_date").str.head(4) + "-01-01")
        df = change("birth_date", 0.02, c("birth_date").str.replace(r"-(\d\d)-(0\d|1[012])", "-$2-$1"))
        for col in ("given_name", "family_name", "city"):
            df = change(col, 0.5, c(col).str.normalize("NFKD").str.replace_all(r"\p{M}", ""))
        for col, p in {
            "given_name": 0.08,
            "family_name": 0.1,
            "birth_date": 0.04,
            "email": 0.03,
            "organisation": 0.05,
            "city": 0.05,
        }.items():
            at = np.flatnonzero(chance(p).to_numpy())
            if len(at):
                new = [
                    typo(s, x, y)
                    for s, (x, y) in zip(df[col].gather(at), rng.integers(0, 10**6, (len(at), 2)).tolist(), strict=True)
                ]
                df = df.with_columns(df[col].clone().scatter(at, new))
        swap = chance(0.04)
        df = df.with_columns(
            given_name=pl.when(swap).then("family_name").otherwise("given_name"),
            family_name=pl.when(swap).then("given_name").otherwise("family_name"),
        )
        for col, p in {
            "given_name": 0.02,
            "birth_date": 0.3,
            "email": 0.45,
            "organisation": 0.1,
            "department": 0.3,
            "city": 0.2,
        }.items():
            df = change(col, p, None)
        df = df.with_columns(orcid=pl.when(pl.Series(rng.random(m) < 0.3)).then("orcid"))
        return df.select((prefix + pl.int_range(m).cast(str)).alias("id"), pl.all())

    people = rng.permutation(n)
    left, right = rng.permutation(people[:n_left]), rng.permutation(people[n_left - shared :])
    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    side(left, 0.3 * noise, "l").write_csv(out / "left.csv")
    side(right, noise, "r").write_csv(out / "right.csv")
    _, a, b = np.intersect1d(left, right, return_indices=True)
    pl.select(left_id="l" + pl.Series(a).cast(str), right_id="r" + pl.Series(b).cast(str)).write_csv(out / "truth.csv")


def scored(folder: Path, name: str) -> tuple[float, float]:
    """The F1 and the precision of a file of links."""
    links, truth = (pl.read_csv(folder / each, infer_schema=False) for each in (name, "truth.csv"))
    right = len(links.join(truth, on=truth.columns))
    return 2 * right / (len(links) + len(truth)), right / max(len(links), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("people", type=int, help="on each side")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--overlap", type=float, default=0.7, help="the share of a side that is on the other too")
    parser.add_argument("--noise", type=float, default=1.0)
    options = parser.parse_args()
    generate(options.folder, options.people, options.people, options.seed, options.overlap, options.noise)


if __name__ == "__main__":
    main()
