{# Refining rows with a distance that the server can compute.

   These phrases serve in a function and in a plain statement alike. Both give them `asked`, which is what
   NAME_prepare returned, and `radius`, `most` (the radius widened) and `k`. #}
{% import "index/parts.sql" as p with context %}
{% import "index/twins.sql" as twin with context %}
{% set spare = 32 %}

{# Above `most`, each of these two gives just some number above `most`. #}
{% macro distance(value, most, query="asked.query") %}{{ ix.qualified("distance") }}({{ value }}, {{ query }}, {{ most }}){% endmacro %}

{% macro estimate(value, most) -%}
{% if twin.prepared %}{{ ix.qualified("estimate") }}({{ value }}, asked.query, {{ most }}{% for name, _ in twin.prepared %}, asked.{{ name }}{% endfor %})
{%- else %}{{ distance(value, most) }}{% endif %}
{%- endmacro %}

{# Each of distance and estimate is at most the other one widened. #}
{% macro widen(x) %}({{ x }} * (1 + asked.relative_error) + asked.absolute_error){% endmacro %}

{% macro reach(radius) %}{{ twin.reach(radius, "probe.head", "probe.terms") }}{% endmacro %}

{# A bound on the k-th distance among the rows. NULL if fewer than k have one. #}
{% macro kth(rows, most, k) -%}
(SELECT {{ widen(estimate("r.value", most)) }} FROM {{ rows }} r ORDER BY 1 OFFSET {{ k }} - 1 LIMIT 1)
{%- endmacro %}

{% macro closest(rows, query="asked.query", radius="radius", k="k") -%}
SELECT n.*, NULL::jsonb FROM (
    SELECT {{ p.keys("r.#") }}, {{ distance("r.value", radius, query) }} AS d
    FROM {{ rows }} r
    ORDER BY d, {{ p.keys("r.#") }} LIMIT {{ k }}
) n WHERE n.d <= {{ radius }}
{%- endmacro %}

{# A cheap test that spares a sort most rows. #}
{% macro in_reach(rows) -%}
{{ rows if metric.geometry else "(SELECT * FROM " ~ rows ~ " e WHERE " ~ estimate("e.value", "most") ~ " <= most)" }}
{%- endmacro %}

{% macro within(rows) %}{{ closest(in_reach(rows)) }}{% endmacro %}

{# The k best estimates settle how far to look. Only if ties crowd past the spare rows is a second pass needed. #}
{% macro nearest(rows) -%}
{% if not twin.prepared %}
{{ closest(rows) }}
{%- else %}
WITH best AS MATERIALIZED (
    SELECT e.*, {{ estimate("e.value", "most") }} AS estimate FROM {{ rows }} e
    ORDER BY estimate LIMIT k + {{ spare }}
), edge AS MATERIALIZED (
    SELECT e.at, (SELECT count(*) FROM best b WHERE b.estimate <= e.at) = k + {{ spare }} AS crowded
    FROM (
        SELECT least({{ widen(widen("max(b.estimate)")) }}, most) AS at
        FROM (SELECT b.estimate FROM best b ORDER BY b.estimate LIMIT k) b
    ) e
), inside AS (
    SELECT b.value, {{ p.keys("b.#") }} FROM best b, edge WHERE b.estimate <= edge.at AND NOT edge.crowded
    UNION ALL
    {# Under a plain condition, a parallel scan would start its workers for nothing. #}
    (SELECT e.* FROM {{ rows }} e WHERE {{ estimate("e.value", "most") }} <= (SELECT edge.at FROM edge)
     LIMIT (SELECT 0 FROM edge WHERE NOT edge.crowded))
)
{{ closest("inside") }}
{%- endif %}
{%- endmacro %}
