{# What Python sends to search an index, and to read its fit. #}
{% import "index/parts.sql" as p with context %}

{# The matches, under a metric that the server can compute. With `is_filtered`, only `filtered_rows` count. #}
{% macro matches(is_filtered, for_nearest, is_paged) -%}
{% if is_filtered %}
{% import "index/filtered.sql" as filtered with context %}
{{ filtered.search(for_nearest, is_paged) }}
{% else %}
SELECT * FROM {{ ix.qualified("search") }}(
    {{ p.sent(":expected", "jsonb") }}, CAST(:definition_token AS text), CAST(:query AS text), NULL, :radius, :k, :exact, :explaining
)
{% endif %}
{%- endmacro %}

{# The same in order, and as Python reads them. They stop just past the limit. #}
{% macro matches_for_python(is_filtered, for_nearest, is_paged) -%}
SELECT {{ p.keys_for_python("m.") }}, float8send(m.distance) AS distance, m.report::text FROM (
{{ matches(is_filtered, for_nearest, is_paged) }}
) m{{ " ORDER BY m.distance, " ~ p.keys("m.") if is_filtered }} LIMIT {{ limits.MATCHES + 2 }}
{%- endmacro %}

{# Keys with their places in a list. #}
{% macro numbered_keys() -%}
SELECT c.*, row_number() OVER () - 1 AS place FROM (
    SELECT {% for key in ix.keys %}unnest(CAST(:{{ key.alias }} AS {{ key.type }}[])) AS {{ key.alias }}{{ ", " if not loop.last }}{% endfor %}

) c
{%- endmacro %}

{# Distances under a user's SQL function. Each value is sent once, and `lefts` and `rights` say which go together. #}
{% macro distances() -%}
SELECT array_send(ARRAY(
    SELECT coalesce({{ ix.qualified("distance") }}(v.list[u.b]::{{ ix.value.type }}{{ ix.value.collate }}, v.list[u.a]::{{ ix.value.type }}, 0), 'NaN')
    FROM unnest({{ p.sent(":lefts", "int[]") }}, {{ p.sent(":rights", "int[]") }}) u (a, b)
)) FROM (SELECT {{ p.sent(":values", "text[]") }} OFFSET 0) v (list)
{%- endmacro %}

{% macro usable_rows() %}SELECT f.rows - f.unusable FROM fmindex.fit_of({{ ix.name }}) f{% endmacro %}

{% macro fit_id() %}SELECT f.id::text FROM fmindex.fit_of({{ ix.name }}) f WHERE f.method IS NOT NULL{% endmacro %}

{# It is one statement, so that all of it is of one fit. #}
{% macro fit() %}
SELECT f.id::text, f.method, o.name, o.shape, array_send(o.numbers) AS numbers, NULL::int AS number, NULL::bytea AS value
FROM fmindex.fit f, {{ ix.qualified("parameter") }} o WHERE f.name = {{ ix.name }}
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, v.number, {{ p.value_for_python("v.value") }} FROM {{ ix.qualified("pivot") }} v
ORDER BY number NULLS FIRST
{% endmacro %}

{% macro value_of_row() %}
SELECT {{ p.value_for_python("s.value") }} FROM {{ p.source() }} s
WHERE {% for key in ix.keys %}s.{{ key.alias }} {{ key.equals }} {{ p.sent(":" ~ key.alias, key.type) }}{{ " AND " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro value_of_text() %}SELECT {{ p.value_for_python(p.sent(":text", ix.value.type)) }}{% endmacro %}
