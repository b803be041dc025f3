{# What Python sends for a search. #}
{% import "index/parts.sql" as p with context %}

{% macro search(fetched=false) -%}
SELECT * FROM {{ ix.qualified("search") }}(
    :metric, {{ p.sent(":expected", "jsonb") }}, CAST(:query AS text), NULL, :radius, :k, :exact, :explaining
){{ " LIMIT " ~ (limits.MATCHES + 2) if fetched }}
{%- endmacro %}

{# Of a user's SQL function: each value is sent once, and `lefts` and `rights` say which go together. #}
{% macro distances() -%}
SELECT array_send(ARRAY(
    SELECT coalesce({{ ix.qualified("distance") }}(v.list[u.b]::{{ ix.value.type }}, v.list[u.a]::{{ ix.value.type }}, 0), 'NaN')
    FROM unnest({{ p.sent(":lefts", "int[]") }}, {{ p.sent(":rights", "int[]") }}) u (a, b)
)) FROM (SELECT {{ p.sent(":values", "text[]") }} OFFSET 0) v (list)
{%- endmacro %}

{% macro usable() %}SELECT rows - unusable FROM fmindex.fit WHERE name = {{ ix.name }}{% endmacro %}

{% macro fit_id() %}SELECT id::text FROM fmindex.fit WHERE name = {{ ix.name }} AND method IS NOT NULL{% endmacro %}

{# In one statement, so that all of it is of one fit. #}
{% macro fit() %}
SELECT f.id::text, f.method, o.name, o.shape, array_send(o.numbers) AS numbers, NULL::int AS number,
       NULL::{{ p.python_type }} AS value
FROM fmindex.fit f, {{ ix.qualified("parameter") }} o WHERE f.name = {{ ix.name }}
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, v.number, {{ p.for_python("v.value") }} FROM {{ ix.qualified("pivot") }} v
ORDER BY number NULLS FIRST
{% endmacro %}

{% macro value_of_row() %}
SELECT {{ p.for_python("s.value") }} FROM {{ p.source() }} s
WHERE {% for key in ix.keys %}s.{{ key.alias }} {{ key.equals }} {{ p.sent(":" ~ key.alias, key.type) }}{{ " AND " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro value_of_text() %}
SELECT {{ p.for_python(p.sent(":text", ix.value.type)) }}
{% endmacro %}

{% macro explained(filtered, refined, by_key, for_nearest) %}
{% import "index/filter.sql" as filter with context %}
{% import "index/candidates.sql" if not metric.in_sql else "index/search.sql" as search with context %}
{% if filtered %}
-- leaves, heads
{{ filter.near_heads() }};

-- images
{{ filter.near_images() }};

{% endif %}
{% if refined %}
-- {{ "refine" if by_key else "scan" }}
{{ search.refine(by_key, for_nearest) }};
{% endif %}
{% endmacro %}
