{# The search as a plain statement, since a function cannot take a caller's condition.

   The rows that count are `filtered_rows`, a query of the caller's with the columns value, k1, k2 and so on. The statement
   needs none of the table's names or types, and so a model alone is enough to write it. #}
{% import "index/parts.sql" as p with context %}
{% import "index/loop.sql" as search_loop with context %}
{% import "index/refine.sql" as refine with context %}

{# The rows that come after the last match of the page before. Only those at about its distance need the exact one. #}
{% macro after_page(rows) -%}
(SELECT b.value, {{ p.keys("b.") }} FROM (
    SELECT e.*, {{ refine.estimate("e.value", refine.widen("page.start")) }} AS estimate FROM {{ rows }} e OFFSET 0
) b WHERE CASE
    WHEN b.estimate > {{ refine.widen("page.start") }} THEN true
    WHEN {{ refine.widen("b.estimate") }} >= page.start
        THEN ({{ refine.distance("b.value", "page.start") }}, {{ p.is_after_page("b.") }}) > (page.start, false)
END)
{%- endmacro %}

{# The seeds that pass the condition, best first. A key that repeats must not count its rows twice. #}
{% set passing_seeds -%}
(
    SELECT s.* FROM (
        SELECT {{ p.keys("c.") }}, min(c.place) AS place
        FROM (SELECT c.*, row_number() OVER () AS place FROM (SELECT {{ p.unnested_keys("seeds.") }}) c) c GROUP BY {{ p.keys("c.") }}
    ) c JOIN filtered_rows s ON {{ p.same_key("s.", "c.") }} ORDER BY c.place OFFSET 0
)
{%- endset %}

{# Just one of these three gives rows: all of a few, the candidates, or all of many. #}
{% set rows_to_refine -%}
(
    SELECT * FROM first_rows WHERE counted.are_few
    UNION ALL
    SELECT * FROM {{ p.rows_by_key("filtered_rows", "SELECT " ~ p.unnested_keys("candidates.")) }} e WHERE candidates.scan_reason IS NULL
    UNION ALL
    SELECT * FROM {{ p.first("filtered_rows", "CASE WHEN NOT candidates.scans THEN 0 END") }} e
)
{%- endset %}

{# Gives the matches in no order, and any report in a row of its own. #}
{% macro search(for_nearest, is_paged) %}
SELECT found.*
FROM {{ ix.qualified("prepare") }}(
    {{ p.sent(":expected", "jsonb") }}, CAST(:definition_token AS text), CAST(:query AS text), NULL, :radius, :k, true
) asked,
LATERAL (
    -- This is read only as far as it is needed. Its LIMIT is a number, so that the planner can weigh a B-tree against it.
    WITH first_rows AS MATERIALIZED (SELECT * FROM filtered_rows LIMIT {{ p.most_few + 1 }})
    SELECT found.* FROM
    {% if is_paged %}
    (SELECT least(CAST(:after AS float8), 1e160) AS start) page,
    {% endif %}
    (SELECT (count(*) <= asked.few) IS TRUE AS are_few, CAST(:explaining AS boolean) AS explaining
     FROM (SELECT FROM first_rows LIMIT coalesce(asked.few + 1, 0)) f) counted,
    LATERAL (
        SELECT c.*, asked.k, c.scan_reason IS NOT NULL AND NOT counted.are_few AND asked.problem IS NULL AS scans FROM (
        {% call search_loop.candidates(for_nearest, are_few="counted.are_few", seeds_per_row="9", most_seeds="18 * asked.k + asked.usable / 40") -%}
            (SELECT * FROM {{ after_page(passing_seeds) if is_paged else passing_seeds }} e LIMIT {{ search_loop.seeds_needed }} + 6)
        {%- endcall %}
        ) c OFFSET 0
    ) candidates,
    LATERAL (
        {% set rows = after_page(rows_to_refine) if is_paged else rows_to_refine %}
        ({{ refine.nearest(rows) if for_nearest else refine.within(rows) }})
        UNION ALL
        SELECT {{ p.null_keys() }}, NULL,
               coalesce(candidates.stages, '{}') || jsonb_build_object('problem', asked.problem, 'scan_reason', candidates.scan_reason)
        WHERE asked.problem IS NOT NULL OR counted.explaining
    ) found
) found ({{ p.keys() }}, distance, report)
{% endmacro %}
