{# Streaming the user's rows out, and their images. #}
{% import "index/parts.sql" as p with context %}

{# A comparison of rows takes all its operators from one schema, so ranges go by the first keys that share one. #}
{% set alike = namespace(keys=[]) %}
{% for key in ix.keys if key.equals == ix.keys[0].equals and key.alias == "k" ~ (alike.keys | length + 1) %}
{% set alike.keys = alike.keys + [key] %}
{% endfor %}
{% set range_keys = alike.keys %}

{% macro compare_to_edge(operator, edge) -%}
    ({% for key in range_keys %}s.{{ key.alias }}{{ ", " if not loop.last }}{% endfor %}) {{ ix.keys[0].equals[:-2] }}{{ operator }})
    ({% for key in range_keys %}CAST({{ edge[loop.index0] | literal }} AS {{ key.type }}){{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}

{# Whether the row s is in a range of keys. #}
{% macro in_range(range) -%}
    {{ compare_to_edge(">", range.after) if range and range.after else "true" }}
    AND {{ compare_to_edge("<=", range.last) if range and range.last else "true" }}
{%- endmacro %}

{# In a fixed, shuffled order, so that any first part is a sample too. #}
{% macro sample(percent) %}
COPY (
    SELECT {{ p.value_for_python("s.value") }},
           convert_to(json_build_array(s.part, s.place, concat_ws(', ', {{ p.keys("s.") }}))::text, 'UTF8')
    FROM (
        SELECT {{ p.source_columns() }}, t.tableoid::bigint AS part, t.ctid AS place
        FROM {{ ix.table }} t TABLESAMPLE BERNOULLI ({{ percent }}) REPEATABLE (0)
        ORDER BY hashtid(t.ctid)
    ) s WHERE num_nulls(s.value) = 0
) TO STDOUT (FORMAT binary)
{% endmacro %}

{% macro rows(pending_only, range=none) %}
COPY (
    SELECT {{ p.value_for_python("s.value") }}, {{ p.keys("s.") }} FROM {{ p.source() }} s
    WHERE {{ p.is_pending("s.") if pending_only else p.has_key("s.") }} AND {{ in_range(range) }}
) TO STDOUT (FORMAT binary)
{% endmacro %}

{# Every so many keys, as text. #}
{% macro cuts(pending_only) %}
SELECT {% for key in range_keys %}fmindex.exact_text(s.{{ key.alias }}){{ ", " if not loop.last }}{% endfor %} FROM (
    SELECT {{ p.keys("s.") }}, row_number() OVER (ORDER BY {{ p.keys("s.") }}) AS place
    FROM {{ "(SELECT DISTINCT " ~ p.keys() ~ " FROM " ~ ix.qualified("pending") ~ ")" if pending_only else p.source() }} s WHERE {{ p.has_key("s.") }}
) s WHERE mod(s.place, :size) = 0 ORDER BY s.place
{% endmacro %}

{% macro is_restricted() %}SELECT fmindex.is_restricted({{ ix.name }}){% endmacro %}

{% macro has_null_keys() %}SELECT EXISTS (SELECT FROM {{ p.source() }} s WHERE NOT {{ p.has_key("s.") }}){% endmacro %}

{% macro head_and_image(head, image) %}CASE WHEN {{ image }} IS NULL THEN ARRAY[{{ head }}] ELSE ARRAY[{{ head }}, {{ image }}] END{% endmacro %}

{% macro images(segments) %}
COPY (
    SELECT {{ head_and_image("h.head", "i.image") }}, {{ p.keys("i.") }} FROM (
        SELECT unnest(l.ids) AS id, unnest(l.heads) AS head FROM {{ ix.qualified("leaf") }} l WHERE l.segment IN ({{ segments | join(", ") }})
    ) h JOIN {{ ix.qualified("image") }} i USING (id)
) TO STDOUT (FORMAT binary)
{% endmacro %}

{# While a row has a NULL key, searches scan, so it needs no image. #}
{% macro audit() %}
COPY (
    SELECT {{ p.value_for_python("s.value") }}, convert_to(json_build_array(
        concat_ws(', ', {{ p.keys("s.") }}),
        num_nonnulls(l.k1) = 1 OR NOT {{ p.has_key("s.") }} AND EXISTS (SELECT FROM {{ ix.qualified("pending") }} n WHERE NOT {{ p.has_key("n.") }}),
        num_nonnulls(u.k1) = 1
    )::text, 'UTF8'), ARRAY(
        SELECT unnest({{ head_and_image("f.heads[array_position(f.ids, i.id)]", "i.image") }})
        FROM {{ ix.qualified("image") }} i JOIN {{ ix.qualified("leaf") }} f ON f.id = i.leaf WHERE {{ p.same_key("i.", "s.") }}
    )
    FROM {{ p.source() }} s
    LEFT JOIN (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.qualified("pending") }}) l ON {{ p.same_key("l.", "s.") }}
    LEFT JOIN (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.qualified("unusable") }} WHERE may_match) u ON {{ p.same_key("u.", "s.") }}
) TO STDOUT (FORMAT binary)
{% endmacro %}
