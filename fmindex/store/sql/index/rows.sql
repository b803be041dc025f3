{# Reading whole tables, for Python to pair or to map. #}
{% import "index/parts.sql" as p with context %}
{% import "index/reading.sql" as reading with context %}

{# A problem if there is one, and the table's rows under their present names if those are new. #}
{% macro locate() -%}
SELECT s.problem, CASE WHEN s.is_renamed THEN fmindex.source({{ ix.name }}) END AS renamed
FROM {{ ix.qualified("state") }}({{ p.sent(":expected", "jsonb") }}) s
{%- endmacro %}

{% macro labels(column) -%}
SELECT s.label, {{ p.keys_for_python("s.") }} FROM (SELECT t.{{ column | name }}::text AS label, {{ p.source_columns() }} FROM {{ ix.table }} t) s
{%- endmacro %}

{% macro null_keys_of(keys) -%}
    {% for key in keys %}, NULL::{{ "text" if key.follows_settings else key.type }}{% endfor %}
{%- endmacro %}

{# The image of the row s, unless its key has several. #}
{% set stored_image %}(
    SELECT (array_agg(array_send({{ reading.head_and_image("f.heads[array_position(f.ids, i.id)]", "i.image") }})))[1]
    FROM {{ ix.qualified("image") }} i JOIN {{ ix.qualified("leaf") }} f ON f.id = i.leaf WHERE {{ p.same_key("i.", "s.") }}
    HAVING count(*) = 1
){% endset %}

{# The keys have `before` and `after` them the NULLs of another table's. Where mapping is costly, a row brings its
   image under the fit that the parameter names, if it surely has one. #}
{% macro rows(renamed, side, before, after, with_images, range) -%}
SELECT {{ side }} AS side, dense_rank() OVER (ORDER BY {{ p.keys("s.") }}) AS rank, {{ p.value_for_python("s.value") }} AS value,
       {% if with_images %}
       CASE WHEN (SELECT t.scan_reason IS NULL AND t.fit = {{ p.sent(":fit", "uuid") }} FROM {{ ix.qualified("state") }}() t)
             AND l.is_pending IS NULL THEN {{ stored_image }} END
       {% else %}
       NULL::bytea
       {% endif %} AS image{{ null_keys_of(before) }}, {{ p.keys_for_python("s.") }}{{ null_keys_of(after) }}
FROM {{ "(" ~ renamed ~ ")" if renamed else p.source() }} s
{% if with_images %}
LEFT JOIN (SELECT true AS is_pending, {{ p.unnested_keys("t.") }} FROM {{ ix.qualified("state") }}() t) l ON {{ p.same_key("l.", "s.") }}
{% endif %}
WHERE num_nulls(s.value) = 0 AND {{ reading.in_range(range) }}
{%- endmacro %}
