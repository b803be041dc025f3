{# The search, for a distance that only Python can compute: Python brings the probe, and refines the rows. #}
{% import "index/parts.sql" as p with context %}

{# `later` says whether a row's key comes after that of the last match of the page before. #}
{% macro ranked(rows, bound="float8 '0'", paged=false) -%}
SELECT {{ p.keys("r.#") }}, {{ p.for_python("r.value") }}, {{ bound }}, row_number() OVER (ORDER BY {{ p.keys("r.#") }}),
       {{ "(" ~ p.keys("r.#") ~ ") > (" ~ p.keys(":after_#") ~ ")" if paged else "true" }}, NULL::jsonb
FROM {{ rows }} r WHERE r.value IS NOT NULL
{%- endmacro %}

{% macro bounded(rows, paged=false) -%}
WITH bounded AS MATERIALIZED (
    SELECT {{ p.keys("b.#") }}, min(coalesce(b.bound, 0)) AS bound
    FROM unnest({{ p.keys("near.#") }}, near.bounds) b ({{ p.keys() }}, bound) GROUP BY {{ p.keys("b.#") }}
)
{{ ranked("(SELECT s.*, b.bound FROM bounded b JOIN " ~ rows ~ " s ON " ~ p.same_key("s", "b") ~ ")", "r.bound", paged) }}
{%- endmacro %}

{% macro refine(by_key, for_nearest=false) %}{{ (bounded if by_key else ranked)(p.source()) }}{% endmacro %}

{% macro arguments() -%}
{{ p.sent(":expected", "jsonb") }}, {{ p.sent(":fit", "uuid") }}, {% for level in ["head", "image"] %}fmindex.as_cube({{ p.sent(":low_" ~ level, "float8[]") }}, {{ p.sent(":high_" ~ level, "float8[]") }}), {% endfor %}:reach, :wanted
{%- endmacro %}

{% macro of_all() %}SELECT * FROM {{ ix.qualified("search") }}({{ arguments() }}) s ORDER BY s.bound NULLS FIRST, s.rank{% endmacro %}

{# The same of the rows in `kept`, which is the caller's. #}
{% macro of_kept(paged) %}
{% set few %}(SELECT 64 + sqrt(coalesce(max(f.rows), 0))::bigint FROM fmindex.fit f WHERE f.name = {{ ix.name }}){% endset %}
SELECT found.* FROM {{ ix.qualified("near") }}({{ arguments() }}, NOT EXISTS (SELECT FROM kept OFFSET {{ few }})) near,
LATERAL (
    ({{ bounded("kept", paged) }})
    UNION ALL
    {{ ranked(p.first("kept", "CASE WHEN NOT near.scans THEN 0 END"), paged=paged) }}
    UNION ALL
    SELECT {{ p.keys("NULL") }}, NULL, NULL, NULL, NULL, near.report
) found ({{ p.keys() }}, value, bound, rank, later, report)
{% endmacro %}

{% macro functions() %}
{% set parameters = "expected jsonb, fit uuid, head " ~ cube ~ ".cube, image " ~ cube ~ ".cube, reach float8, wanted bigint" %}
{# With `wanted`, the keys of a few rows that are probably near. Otherwise those of all rows that may match,
   with lower bounds, or else `scans`. The probe counts only if `fit` is still the index's. #}
CREATE OR REPLACE FUNCTION {{ ix.qualified("near") }}(
    {{ parameters }}, narrow boolean,
    OUT report jsonb, OUT scans boolean, OUT renamed boolean, {{ p.keys("OUT # @[]") }}, OUT bounds float8[]
) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    state record := {{ ix.qualified("state") }}(fit IS NULL);
    near record;
    problem text := coalesce(state.problem, fmindex.mismatch({{ ix.name }}, expected));
    reason text := coalesce(state.reason, CASE
        WHEN fit IS DISTINCT FROM state.fit THEN 'the query has no image under the present fit'
        WHEN narrow THEN 'the condition keeps few rows'
    END);
BEGIN
    report := jsonb_build_object('problem', problem, 'reason', reason);
    scans := problem IS NULL AND reason IS NOT NULL AND wanted IS NULL;
    renamed := state.renamed;
    IF problem IS NOT NULL OR reason IS NOT NULL THEN RETURN; END IF;
    IF wanted IS NOT NULL THEN
        near := {{ ix.qualified("seeds") }}(head, image, wanted, 0);
        report := report || jsonb_build_object('seeds', near.found_rows);
        {{ p.keys("# := near.#;", " ") }}
    ELSE
        {# A distance in Python costs more than any filtering, so there is no budget. #}
        near := {{ ix.qualified("filter") }}(head, image, reach, 1000000000000, true);
        report := report || jsonb_build_object(
            'leaves', near.leaves, 'heads', near.heads, 'images', near.images, 'pending', state.pending
        );
        {{ p.keys("# := near.# || state.#;", " ") }}
        bounds := near.bounds;
    END IF;
END $body$;

{# Those rows, each with its lower bound and its rank by key. The report comes as a row of its own. #}
CREATE OR REPLACE FUNCTION {{ ix.qualified("search") }}({{ parameters }})
RETURNS TABLE ({{ p.keys("# @") }}, value {{ p.python_type }}, bound float8, rank bigint, later boolean, report jsonb)
STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    near record := {{ ix.qualified("near") }}(expected, fit, head, image, reach, wanted, false);
BEGIN
    IF near.scans AND near.renamed THEN
        RETURN QUERY EXECUTE {{ p.over_source(ranked("source")) }};
    ELSIF near.scans THEN
        RETURN QUERY {{ refine(false) }};
    ELSIF near.k1 IS NOT NULL THEN
        RETURN QUERY {{ refine(true) }};
    END IF;
    report := near.report;
    RETURN NEXT;
END $body$;
{% endmacro %}
