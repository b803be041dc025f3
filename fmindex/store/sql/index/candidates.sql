{# Candidates for a distance that only Python can compute. Python brings the probe, and refines the rows. #}
{% import "index/parts.sql" as p with context %}

{# Each row with its value, its lower bound, its rank by key, and whether its key comes after the page before. #}
{% macro ranked(rows, bound="float8 '0'", is_paged=false) -%}
SELECT {{ p.keys("r.") }}, {{ p.value_for_python("r.value") }}, {{ bound }}, row_number() OVER (ORDER BY {{ p.keys("r.") }}),
       {{ p.is_after_page("r.") if is_paged else "true" }}, NULL::jsonb
FROM {{ rows }} r WHERE num_nulls(r.value) = 0
{%- endmacro %}

{# The same for the rows whose keys are in `near`. A pending row has no bound. #}
{% macro near_rows(rows, is_paged=false) -%}
WITH bounded AS MATERIALIZED (
    SELECT {{ p.keys("b.") }}, min(coalesce(b.bound, 0)) AS bound
    FROM (SELECT {{ p.unnested_keys("near.") }}, unnest(near.bounds) AS bound) b GROUP BY {{ p.keys("b.") }}
)
{{ ranked("(SELECT s.*, b.bound FROM bounded b JOIN " ~ rows ~ " s ON " ~ p.same_key("s.", "b.") ~ ")", "r.bound", is_paged) }}
{%- endmacro %}

{# What Python sends. The report comes first, and then the rows by rising bound. #}
{% macro for_python(is_filtered, is_paged) %}
{% set arguments -%}
    {{ p.sent(":expected", "jsonb") }}, CAST(:definition_token AS text), {{ p.sent(":fit", "uuid") }},
    fmindex.as_cube({{ p.sent(":low_head", "float8[]") }}, {{ p.sent(":high_head", "float8[]") }}),
    fmindex.as_cube({{ p.sent(":low_image", "float8[]") }}, {{ p.sent(":high_image", "float8[]") }}), :reach, :seeds
{%- endset %}
SELECT {{ p.keys_for_python("c.") }}, c.value, float8send(c.bound) AS bound, c.rank, c.is_after_page, c.report::text FROM
{% if is_filtered %}
{{ ix.qualified("near") }}({{ arguments }}, NOT EXISTS (
    SELECT FROM filtered_rows OFFSET 64 + sqrt(coalesce((fmindex.fit_of({{ ix.name }})).rows, 0))::bigint
)) near,
LATERAL (
    ({{ near_rows("filtered_rows", is_paged) }})
    UNION ALL
    {{ ranked(p.first("filtered_rows", "CASE WHEN NOT near.scans THEN 0 END"), is_paged=is_paged) }}
    UNION ALL
    SELECT {{ p.null_keys() }}, NULL, NULL, NULL, NULL, near.report
)
{% else %}
{{ ix.qualified("candidates") }}({{ arguments }})
{% endif %}
c ({{ p.keys() }}, value, bound, rank, is_after_page, report) ORDER BY c.bound NULLS FIRST, c.rank
{% endmacro %}

{% macro functions() %}
{% set parameters = "expected jsonb, definition_token text, fit uuid, head fmindex.cube, image fmindex.cube, reach float8, seeds bigint" %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("near") }}(
    {{ parameters }}, are_few boolean,
    OUT report jsonb, OUT scans boolean, OUT is_renamed boolean, OUT is_restricted boolean, {{ p.typed_keys("OUT ", arrays=true) }}, OUT bounds float8[]
) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- With `seeds`, gives the keys of so many rows that are probably near. Otherwise it gives those of all rows that may
-- match, with lower bounds, or says that the search scans. The probe counts only if `fit` is still the index's.
DECLARE
    state record := {{ ix.qualified("state") }}(expected, definition_token, fit IS NULL);
    near record;
    scan_reason text := coalesce(state.scan_reason, CASE
        WHEN fit IS DISTINCT FROM state.fit THEN 'the query has no image under the present fit'
        WHEN are_few THEN 'few rows count'
    END);
BEGIN
    report := jsonb_build_object('problem', state.problem, 'scan_reason', scan_reason);
    scans := state.problem IS NULL AND scan_reason IS NOT NULL AND seeds IS NULL;
    is_renamed := state.is_renamed;
    is_restricted := state.is_restricted;
    IF state.problem IS NOT NULL OR scan_reason IS NOT NULL THEN RETURN; END IF;
    IF seeds IS NOT NULL THEN
        near := {{ ix.qualified("seeds") }}(head, image, seeds, 0);
        report := report || jsonb_build_object('seeds', near.found_rows);
        {{ p.assign_keys("", "near.") }}
    ELSE
        -- A distance in Python costs more than any filtering, so the budget is without limit.
        near := {{ ix.qualified("filter") }}(head, image, reach, 1000000000000, true);
        report := report || jsonb_build_object('leaves', near.leaves, 'heads', near.heads, 'images', near.images, 'pending', state.pending);
        SELECT {{ p.concatenated_keys(["near.", "state."]) }} INTO {{ p.keys() }};
        bounds := near.bounds;
    END IF;
END $body$;

CREATE OR REPLACE FUNCTION {{ ix.qualified("candidates") }}({{ parameters }}, {{ p.callers_path }})
RETURNS TABLE ({{ p.typed_keys() }}, value bytea, bound float8, rank bigint, is_after_page boolean, report jsonb)
STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- Gives the live rows that "near" chose, and its report as a row of its own.
DECLARE
    near record := {{ ix.qualified("near") }}(expected, definition_token, fit, head, image, reach, seeds, false);
BEGIN
    {{ p.use_callers_path("near.is_restricted") }}
    IF near.scans AND near.is_renamed THEN
        RETURN QUERY EXECUTE {{ p.over_source(ranked("source")) }};
    ELSIF near.scans THEN
        RETURN QUERY {{ ranked(p.source()) }};
    ELSIF near.k1 IS NOT NULL THEN
        RETURN QUERY {{ near_rows(p.source()) }};
    END IF;
    report := near.report;
    RETURN NEXT;
END $body$;
{% endmacro %}
