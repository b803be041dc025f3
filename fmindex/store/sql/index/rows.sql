{# Reading whole tables, for Python to pair. #}
{% import "index/parts.sql" as p with context %}

{# A problem if any, and the table's rows under their present names if those are new. #}
{% macro locate() -%}
SELECT coalesce(s.problem, fmindex.mismatch({{ ix.name }}, {{ p.sent(":expected", "jsonb") }})) AS problem,
       CASE WHEN s.renamed THEN fmindex.source({{ ix.name }}) END AS renamed
FROM {{ ix.qualified("state") }}() s
{%- endmacro %}

{% macro labels(column) -%}
SELECT t.{{ column | name }}::text{% for key in ix.keys %}, t.{{ key.name }}{% endfor %} FROM {{ ix.table }} t
{%- endmacro %}

{# The keys have `before` and `after` them the NULLs of another table's. Where mapping is costly, a row brings its
   image under the fit `:fit`, if it surely has one. #}
{% macro rows(renamed, side, before, after, with_images, range) -%}
{% set stored %}(
    SELECT min(b.cubes) FROM (
        SELECT encode(array_send(ARRAY[f.heads[array_position(f.ids, i.id)], i.image]), 'hex') AS cubes
        FROM {{ ix.qualified("image") }} i JOIN {{ ix.qualified("leaf") }} f ON f.id = i.leaf WHERE {{ p.same_key("i", "s") }}
    ) b HAVING count(*) = 1
){% endset %}
SELECT {{ side }} AS side, dense_rank() OVER (ORDER BY {{ p.keys("s.#") }}) AS rank, {{ p.for_python("s.value") }} AS value,
       {% if with_images %}
       CASE WHEN (SELECT t.reason IS NULL AND t.fit = {{ p.sent(":fit", "uuid") }} FROM {{ ix.qualified("state") }}() t)
             AND ({{ p.keys("s.#") }}) NOT IN (SELECT {{ p.keys("unnest(t.#)") }} FROM {{ ix.qualified("state") }}() t) THEN {{ stored }} END
       {% else %}
       NULL::text
       {% endif %} AS image,
       {% for key in before %}NULL::{{ key.type }}, {% endfor %}{{ p.keys("s.#") }}{% for key in after %}, NULL::{{ key.type }}{% endfor %}

FROM {{ "(" ~ renamed ~ ")" if renamed else p.source() }} s WHERE num_nulls(s.value) = 0 AND {{ p.in_range("s", range) }}
{%- endmacro %}
