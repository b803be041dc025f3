{# The functions that users call. Their views depend on these, so their parameters and results must never change. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% set metric_sql = plugins.metric_sql %}
{% set among_type = (ix.keys[0].type if ix.keys | length == 1 else ix.public("key")) ~ "[]" %}

{# On a table from `add`, the query is treated as the rows were. The comment on its column `value` says how. #}
{% set may_be_encoded = ix.value.name == '"value"' and (metric.reads in ("vector", "text") or ix.value.type == '"pg_catalog"."_text"') %}
{% set given = "fmindex.encode_query(fmindex.comment_of(" ~ ix.name ~ "), $1)" if may_be_encoded and not metric.is_custom and ix.value.is_pgvector != "true" else "$1" %}

{# A function's variables all take the collation of its arguments, which might clash with that of the key. So the
   arguments are given the default one. #}
{% set query = metric_sql.from_public(given) ~ metric_sql.default_collation | default("") %}

{% macro among_arguments() -%}
{% if ix.keys | length == 1 -%}
    coalesce($3, '{}'){{ ix.keys[0].default_collation }}
{%- else -%}
    {% for key in ix.keys %}ARRAY(SELECT a.{{ key.alias }} FROM unnest($3) a){{ key.default_collation }}{{ ", " if not loop.last }}{% endfor %}
{%- endif %}
{%- endmacro %}

{% macro search(name, parameter, radius, k, takes_among) %}
{% set exact = "true" if metric.has_exact_filter else ("$4" if takes_among else "$3") ~ " IS NOT FALSE" %}
CREATE OR REPLACE FUNCTION {{ ix.public(name) }}(
    query {{ metric_sql.public_type }}, {{ parameter }}{{ ", among " ~ among_type if takes_among }}{{ ", exact boolean DEFAULT true" if not metric.has_exact_filter }}
) RETURNS TABLE ({% for key in ix.keys %}{{ key.name }} {{ key.type }}, {% endfor %}distance float8) STABLE
BEGIN ATOMIC
    SELECT {{ p.keys("s.") }}, s.distance
    FROM {{ ix.qualified("search") }}(NULL, NULL, NULL, {{ query }}, {{ radius }}, {{ k }}, {{ exact }}, false{{ ", " ~ among_arguments() if takes_among }}) s
    WHERE (s.report IS NULL OR fmindex.refuse(s.report))
    {% if metric.reads == "text" %}
      AND CASE WHEN length($1) > {{ limits.LENGTH }} THEN fmindex.refuse(jsonb_build_object(
          'problem', 'The query has ' || length($1) || ' characters, and the limit is {{ limits.LENGTH }}: cut it.'
      )) ELSE true END
    {% endif %};
END;
{% endmacro %}

{# `among` has no default, so that a NULL, which array_agg gives for no rows, does not stand for all rows. #}
{% for takes_among in [false, true] %}
{{ search("within", "radius float8", radius="$2", k="NULL", takes_among=takes_among) }}
{{ search("nearest", "k bigint", radius="NULL", k="$2", takes_among=takes_among) }}
{% endfor %}

CREATE OR REPLACE FUNCTION {{ ix.public("pairs") }}(radius float8, other text DEFAULT NULL) RETURNS TABLE (
    {% for side in ["left_", "right_"] %}
    {% for key in ix.keys %}{{ key.name | replace('"', '"' ~ side, 1) }} {{ key.type }}, {% endfor %}

    {% endfor %}
    distance float8
) STABLE BEGIN ATOMIC
    SELECT * FROM {{ ix.qualified("join") }}($1, $2 COLLATE "default");
END;
