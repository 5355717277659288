"""Links the two lists of ``people.py`` with Splink on DuckDB, by a recipe in the manner of Splink's own examples.

Usage: link_peer.py LEFT RIGHT OUTPUT. It writes the pairs that reach Splink's usual cut, a probability of 0.5.
"""

import logging
import sys

import duckdb
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
from splink import comparison_library as compare

SPELLED = ["given_name", "family_name", "organisation", "city"]
BLOCKS = [
    block_on("given_name", "family_name"),
    "l.given_name = r.family_name and l.family_name = r.given_name",
    block_on("email"),
    block_on("orcid"),
    *(block_on("birth_date", each) for each in ("substr(family_name,1,1)", "substr(given_name,1,1)", "city")),
    *(block_on("family_name", each) for each in ("city", "organisation")),
    block_on("given_name", "organisation", "department"),
]
COMPARISONS = [
    compare.ForenameSurnameComparison("given_name", "family_name", forename_surname_concat_col_name="full_name"),
    compare.DateOfBirthComparison("birth_date", input_is_string=True),
    compare.EmailComparison("email"),
    compare.ExactMatch("orcid"),
    *(
        compare.ExactMatch(each).configure(term_frequency_adjustments=True)
        for each in ("organisation", "department", "city")
    ),
]


def main(left: str, right: str, output: str) -> None:
    db = duckdb.connect()
    api = DuckDBAPI(connection=db)
    plain = ", ".join(
        f"nullif(trim(regexp_replace(lower(strip_accents({each})), '[^a-z0-9]+', ' ', 'g')), '') AS {each}"
        for each in SPELLED
    )
    rows = f"SELECT * REPLACE ({plain}) FROM read_csv(?, all_varchar = true, header = true)"
    tables = {"known": left, "sought": right}  # Splink puts the earlier name on the left
    for name, path in tables.items():
        db.execute(
            f"CREATE TABLE {name} AS SELECT *, given_name || ' ' || family_name AS full_name FROM ({rows})", [path]
        )
    settings = SettingsCreator(
        link_type="link_only",
        unique_id_column_name="id",
        comparisons=COMPARISONS,
        blocking_rules_to_generate_predictions=BLOCKS,
        retain_matching_columns=False,
    )
    linker = Linker([api.register(name, dataset_display_name=name) for name in tables], settings)
    logging.getLogger("splink").setLevel(logging.ERROR)
    keys = [block_on("orcid"), block_on("email")]
    sure = [*keys, block_on("given_name", "family_name", "birth_date")]
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for key in keys:
        linker.training.estimate_parameters_using_expectation_maximisation(key, estimate_without_term_frequencies=True)
    pairs = linker.inference.predict(threshold_match_probability=0.5).as_duckdbpyrelation()
    pairs.project("id_l AS left_id, id_r AS right_id, match_probability AS score").write_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
