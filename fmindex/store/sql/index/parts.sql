{# Phrases that an index's statements share. In all of them the user's columns go by value, k1, k2 and so on. #}

{% set most_few = 10000 %}

{# `pattern` once for each key column, with # standing for its alias and @ for its type. #}
{% macro keys(pattern="#", joint=", ") -%}
    {% for key in ix.keys %}{{ pattern | replace("#", key.alias) | replace("@", key.type) }}{{ joint if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro same_key(a, b) -%}
    {% for key in ix.keys %}{{ a }}.{{ key.alias }} {{ key.equals }} {{ b }}.{{ key.alias }}{{ " AND " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro is_pending(row) -%}
    EXISTS (SELECT FROM {{ ix.qualified("pending") }} l WHERE {{ same_key("l", row) }})
{%- endmacro %}

{% macro has_key(row) %}num_nulls({{ keys(row ~ ".#") }}) = 0{% endmacro %}

{% macro collated(pattern) -%}
    {% for key in ix.keys %}{{ pattern | replace("#", key.alias) }}{{ key.collate }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{# Records compare as ORDER BY does, by each type's own operators, which may be off the search_path. #}
{% macro key_before(a, b) -%}
    record_lt(ROW({{ collated(a ~ ".#") }}), ROW({{ collated(b ~ ".#") }}))
{%- endmacro %}

{# A comparison of rows takes all its operators from one schema, so ranges go by the first keys that share one. #}
{% set alike = namespace(keys=[]) %}
{% for key in ix.keys if key.equals == ix.keys[0].equals and key.alias == "k" ~ (alike.keys | length + 1) %}
{% set alike.keys = alike.keys + [key] %}
{% endfor %}
{% set range_keys = alike.keys %}

{% macro in_range(row, range) -%}
    true{% for operator, edge in ([(">", range.after), ("<=", range.last)] if range else []) if edge %}
 AND ({% for key in range_keys %}{{ row }}.{{ key.alias }}{{ ", " if not loop.last }}{% endfor %}) {{ ix.keys[0].equals[:-2] }}{{ operator }})
    ({% for key in range_keys %}CAST({{ edge[loop.index0] | literal }} AS {{ key.type }}){{ ", " if not loop.last }}{% endfor %})
    {%- endfor %}
{%- endmacro %}

{% macro source_columns() -%}
    t.{{ ix.value.name }} AS value{% for key in ix.keys %}, t.{{ key.name }} AS {{ key.alias }}{% endfor %}
{%- endmacro %}

{% macro source() -%}
    (SELECT {{ source_columns() }} FROM {{ ix.table }} t)
{%- endmacro %}

{# The live rows whose keys are in the arrays that `arrays` names. OFFSET 0 keeps distances off other rows. #}
{% macro rows_by_key(arrays) -%}
    (SELECT s.* FROM {{ source() }} s
     WHERE EXISTS (SELECT FROM unnest({{ keys(arrays) }}) c ({{ keys() }}) WHERE {{ same_key("s", "c") }}) OFFSET 0)
{%- endmacro %}

{# A value on its way to Python: as bytes, or as a user's Python function gets it. For that, only float8 reads the
   same through every driver and format. #}
{% set python_type = ix.value.python_type if metric is defined and metric.reads == "any" else "bytea" %}
{% macro for_python(value) -%}
    {% if metric.reads == "any" %}{{ value }}{{ ix.value.to_array }}::{{ python_type }}{% else %}{{ ix.qualified("wire") }}({{ value }}){% endif %}
{%- endmacro %}

{# For EXECUTE: a statement in which `source` is the table, under whatever names it has now. #}
{% macro over_source(statement) -%}
    'WITH source AS NOT MATERIALIZED (' || fmindex.source({{ ix.name }}) || ') ' || $sql${{ statement }}$sql$
{%- endmacro %}

{# A parameter that travels as text, which every driver can send, and quickly. #}
{% macro sent(parameter, type) %}CAST(CAST({{ parameter }} AS text) AS {{ type }}){% endmacro %}

{# The first `count` rows, or for NULL all. The planner prices each LIMIT that it cannot foresee at a tenth.
   Three keep a scan that seldom runs from turning JIT on, which would cost more than the search. #}
{% macro first(rows, count) -%}
    (SELECT * FROM (SELECT * FROM (SELECT * FROM {{ rows }} LIMIT {{ count }}) e LIMIT {{ count }}) e LIMIT {{ count }})
{%- endmacro %}

{# Run `statement` on each of the index's functions that has one of these names, in their order. #}
{% macro on_functions(names, statement) %}
DO $body$ DECLARE own regprocedure; BEGIN
    FOR own IN SELECT p.oid FROM unnest('{ {{ names | join(", ") }} }'::text[]) WITH ORDINALITY n (suffix, place)
               JOIN pg_proc p ON p.proname = {{ ix.name }} || '_' || n.suffix AND p.pronamespace = 'fmindex'::regnamespace
               ORDER BY n.place LOOP
        EXECUTE format('{{ statement }}', own);
    END LOOP;
END $body$;
{% endmacro %}

{% macro settings() -%}
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off
{%- endmacro %}
