{# Refining rows with a distance that the server can compute.

   These phrases serve in a function and in a plain statement alike. Both give them `asked`, which is what the function
   "prepare" returned, and `radius`, `most` (the radius widened) and `k`. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% set spare_rows = 32 %}

{# Above `most`, each of these two gives just some number above `most`. #}
{% macro distance(value, most, query="asked.query") %}{{ ix.qualified("distance") }}({{ value }}, {{ query }}, {{ most }}){% endmacro %}

{% macro estimate(value, most) -%}
{% if plugins.prepared -%}
    {{ ix.qualified("estimate") }}({{ value }}, asked.query, {{ most }}{% for name, _ in plugins.prepared %}, asked.{{ name }}{% endfor %})
{%- else -%}
    {{ distance(value, most) }}
{%- endif %}
{%- endmacro %}

{# A distance is at most its estimate widened, and an estimate at most its distance widened. #}
{% macro widen(number) %}({{ number }} * (1 + asked.relative_error) + asked.absolute_error){% endmacro %}

{# The radius, or if there is none yet a cheap bound on the k-th distance. So one huge value costs nothing, unless it
   is among the nearest. #}
{% macro capped(radius, rows, query, k) -%}
{% if plugins.metric_sql.upper_bound is defined -%}
    CASE WHEN {{ radius }} < 1e160 THEN {{ radius }} ELSE coalesce((
        SELECT {{ plugins.metric_sql.upper_bound("u.value", query) }} FROM (SELECT * FROM {{ rows }} u LIMIT {{ k }} + {{ spare_rows }}) u
        ORDER BY 1 OFFSET greatest({{ k }} - 1, 0) LIMIT 1
    ), {{ radius }}) END
{%- else -%}
    {{ radius }}
{%- endif %}
{%- endmacro %}

{# A bound on the k-th distance among the rows. It is NULL if fewer than k have a distance. #}
{% macro kth(rows) -%}
(
    WITH counted AS {{ rows }}
    SELECT {{ widen(estimate("r.value", capped("asked.radius", "counted", "asked.query", "asked.k"))) }}
    FROM counted r ORDER BY 1 OFFSET asked.k - 1 LIMIT 1
)
{%- endmacro %}

{# The k rows that are nearest by their exact distance, within the radius. A NULL stands in the place of a report. #}
{% macro closest(rows, most="radius", query="asked.query", radius="radius", k="k") -%}
SELECT n.*, NULL::jsonb FROM (
    SELECT {{ p.keys("r.") }}, {{ distance("r.value", most, query) }} AS d
    FROM {{ rows }} r
    ORDER BY d, {{ p.keys("r.") }} LIMIT {{ k }}
) n WHERE n.d <= {{ radius }}
{%- endmacro %}

{# A cheap test that spares the sort most rows. A custom distance has no cheap test. #}
{% macro in_reach(rows) -%}
{{ rows if metric.is_custom else "(SELECT * FROM " ~ rows ~ " e WHERE " ~ estimate("e.value", "most") ~ " <= most)" }}
{%- endmacro %}

{% macro within(rows) %}{{ closest(in_reach(rows)) }}{% endmacro %}

{% macro nearest(rows) -%}
{% if not plugins.prepared %}
{{ closest(rows, most=capped("radius", rows, "asked.query", "k")) }}
{%- else %}
-- The k best estimates settle how far to look. A second pass is needed only if ties crowd past the spare rows.
WITH best AS MATERIALIZED (
    SELECT e.*, {{ estimate("e.value", "most") }} AS estimate FROM {{ rows }} e
    ORDER BY estimate LIMIT k + {{ spare_rows }}
), edge AS MATERIALIZED (
    SELECT e.at, (SELECT count(*) FROM best b WHERE b.estimate <= e.at) = k + {{ spare_rows }} AS crowded
    FROM (
        SELECT least({{ widen(widen("max(b.estimate)")) }}, most) AS at
        FROM (SELECT b.estimate FROM best b ORDER BY b.estimate LIMIT k) b
    ) e
), inside AS (
    SELECT b.value, {{ p.keys("b.") }} FROM best b, edge WHERE b.estimate <= edge.at AND NOT edge.crowded
    UNION ALL
    -- LIMIT turns this off. Under a WHERE, a parallel scan would start its workers for nothing.
    (SELECT e.* FROM {{ rows }} e WHERE {{ estimate("e.value", "most") }} <= (SELECT edge.at FROM edge)
     LIMIT (SELECT 0 FROM edge WHERE NOT edge.crowded))
)
{{ closest("inside") }}
{%- endif %}
{%- endmacro %}
