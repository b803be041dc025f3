{# What Python sends for a search. Arrays travel as text, which every driver can send, and quickly. #}
{% import "index/parts.sql" as p with context %}

{% macro search(query_type) -%}
SELECT * FROM {{ ix.own("search") }}(:metric, CAST(CAST(:query AS text) AS {{ query_type }}), :radius, :k, :explaining)
{%- endmacro %}

{% macro candidates() -%}
SELECT * FROM {{ ix.own("search") }}(
    CAST(CAST(:fit AS text) AS uuid), CAST(CAST(:head AS text) AS float8[]), CAST(CAST(:image AS text) AS float8[]),
    :reach, :wanted
) s ORDER BY s.bound NULLS FIRST
{%- endmacro %}

{% macro fit_id() %}SELECT id::text FROM fmindex.fit WHERE name = {{ ix.name }} AND method IS NOT NULL{% endmacro %}

{# In one statement, so that all of it is of one fit. #}
{% macro fit() %}
SELECT f.id::text, f.method, o.name, o.shape, array_send(o.numbers) AS numbers, NULL::int AS number,
       NULL::{{ ix.value.python_type }} AS value
FROM fmindex.fit f, {{ ix.own("parameter") }} o WHERE f.name = {{ ix.name }}
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, v.number, {{ p.for_python("v.value") }} FROM {{ ix.own("pivot") }} v
ORDER BY number NULLS FIRST
{% endmacro %}

{% macro value_of_row() %}
SELECT {{ p.for_python("s.value") }} FROM {{ p.source() }} s
WHERE {% for key in ix.keys %}s.{{ key.alias }} {{ key.equals }} CAST(CAST(:{{ key.alias }} AS text) AS {{ key.type }}){{ " AND " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro value_of_text() %}
SELECT {{ p.for_python("CAST(CAST(:text AS text) AS " ~ ix.value.type ~ ")") }}
{% endmacro %}

{% macro explained(filtered, by_key, for_nearest) %}
{% import "index/filter.sql" as filter with context %}
{% import ix.search_template as search with context %}
{% if filtered %}
-- leaves, heads
{{ filter.near_heads() }};

-- images
{{ filter.near_images() }};

{% endif %}
-- {{ "refine" if by_key else "scan" }}
{{ search.refine(by_key, for_nearest) }};
{% endmacro %}
