{# Phrases that an index's statements share. In all of them the user's columns are called value, k1, k2 and so on. #}

{# The most rows that a search refines directly, with no filter, because so few count. #}
{% set most_few = 10000 %}

{# The key's columns, each after a prefix such as "s." or "chosen_". #}
{% macro keys(prefix="") -%}
    {% for key in ix.keys %}{{ prefix }}{{ key.alias }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro collated_keys(prefix) -%}
    {% for key in ix.keys %}{{ prefix }}{{ key.alias }}{{ key.collate }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro null_keys() %}{{ (["NULL"] * ix.keys | length) | join(", ") }}{% endmacro %}

{# Keys pass between functions as one array for each column. #}
{% macro aggregated_keys(prefix) -%}
    {% for key in ix.keys %}array_agg({{ prefix }}{{ key.alias }}){{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro unnested_keys(prefix) -%}
    {% for key in ix.keys %}unnest({{ prefix }}{{ key.alias }}){{ key.collate if ix.is_described }} AS {{ key.alias }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro concatenated_keys(prefixes) -%}
    {% for key in ix.keys -%}
    {% for prefix in prefixes %}{{ prefix }}{{ key.alias }}{{ " || " if not loop.last }}{% endfor %} AS {{ key.alias }}{{ ", " if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# The key's columns with their types, for a list of parameters or results. #}
{% macro typed_keys(prefix="", arrays=false) -%}
    {% for key in ix.keys %}{{ prefix }}{{ key.alias }} {{ key.type }}{{ "[]" if arrays }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro assign_keys(target, source) -%}
    {% for key in ix.keys %}{{ target }}{{ key.alias }} := {{ source }}{{ key.alias }};{{ " " if not loop.last }}{% endfor %}
{%- endmacro %}

{# `a` and `b` are prefixes. #}
{% macro same_key(a, b) -%}
    {% for key in ix.keys -%}
    {{ a }}{{ key.alias }} {{ key.equals if ix.is_described else "=" }} {{ b }}{{ key.alias }}{{ " AND " if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# Records compare as ORDER BY does, by each type's own operators, which may be off the search_path. #}
{% macro key_before(a, b) -%}
    record_lt(ROW({{ collated_keys(a) }}), ROW({{ collated_keys(b) }}))
{%- endmacro %}

{# Whether a row's key comes after that of the last match of the page before, which the parameters give. #}
{% macro is_after_page(prefix) -%}
{% if ix.is_described -%}
    record_gt(
        ROW({% for key in ix.keys %}CAST({{ prefix }}{{ key.alias }} AS {{ key.type }}){{ key.collate }}{{ ", " if not loop.last }}{% endfor %}),
        ROW({% for key in ix.keys %}CAST(:after_{{ key.alias }} AS {{ key.type }}){{ key.collate }}{{ ", " if not loop.last }}{% endfor %})
    )
{%- else -%}
    ({{ keys(prefix) }}) > ({{ keys(":after_") }})
{%- endif %}
{%- endmacro %}

{% macro is_pending(prefix) -%}
    EXISTS (SELECT FROM {{ ix.qualified("pending") }} l WHERE {{ same_key("l.", prefix) }})
{%- endmacro %}

{# A setting of the transaction counts the rows that the running statement has written but not yet logged. #}
{% macro unlogged_setting(log=ix.regclass("pending")) %}concat('fmindex.unlogged_', {{ log }}::oid){% endmacro %}

{% macro unlogged_rows(log=ix.regclass("pending")) -%}
    coalesce(nullif(current_setting({{ unlogged_setting(log) }}, true), ''), '0')::bigint
{%- endmacro %}

{% macro has_key(prefix) %}num_nulls({{ keys(prefix) }}) = 0{% endmacro %}

{# The columns of the user's table, whose alias is t. Domains give way to their base types. #}
{% macro source_columns() -%}
    {% for column in [ix.value] + ix.keys %}t.{{ column.name }}{{ column.to_base_type }} AS {{ column.alias }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro source() -%}
    (SELECT {{ source_columns() }} FROM {{ ix.table }} t)
{%- endmacro %}

{# Those of `rows` whose keys the query `chosen` selects. OFFSET 0 keeps the planner from computing distances first. #}
{% macro rows_by_key(rows, chosen) -%}
    (SELECT s.* FROM {{ rows }} s WHERE EXISTS (SELECT FROM ({{ chosen }}) c WHERE {{ same_key("s.", "c.") }}) OFFSET 0)
{%- endmacro %}

{# For EXECUTE: a statement in which `source` is the table, under whatever names it has now. #}
{% macro over_source(statement) -%}
    'WITH source AS NOT MATERIALIZED (' || fmindex.source({{ ix.name }}) || ') ' || $sql${{ statement }}$sql$
{%- endmacro %}

{# A value as bytes that no setting of the session changes. store/values.py reads them. #}
{% macro value_for_python(value) %}{{ ix.qualified("wire") }}({{ value }}){% endmacro %}

{# Python has no months. It would take a year for 365 days, where PostgreSQL compares it as 360. #}
{% macro key_for_python(key, column) -%}
{% if key.type == '"pg_catalog"."interval"' -%}
    fmindex.exact_text({{ column }} + extract(year FROM {{ column }})::int * interval '-1 year +360 days')
{%- else -%}
    {{ "fmindex.exact_text(" ~ column ~ ")" if key.follows_settings else column }}
{%- endif %}
{%- endmacro %}

{% macro keys_for_python(prefix) -%}
    {% for key in ix.keys -%}
    {{ key_for_python(key, prefix ~ key.alias) }} AS {{ key.alias }}{{ ", " if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# A parameter that Python has written out in full, so that every driver can send it, and quickly. #}
{% macro sent(parameter, type) %}CAST(CAST({{ parameter }} AS text) AS {{ type }}){% endmacro %}

{# The first `count` rows, or all if that is NULL. The planner prices each LIMIT that it cannot foresee at a tenth, so
   three of them keep a scan that seldom runs from turning JIT on, which would cost more than the search. #}
{% macro first(rows, count) -%}
    (SELECT * FROM (SELECT * FROM (SELECT * FROM {{ rows }} LIMIT {{ count }}) e LIMIT {{ count }}) e LIMIT {{ count }})
{%- endmacro %}

{# A policy may call functions that find their tables and operators by the search_path. So a function that reads the table
   takes the caller's, and uses it where row-level security applies. A default is worked out before the function sets its own. #}
{% set callers_path = "callers_path text DEFAULT current_setting('search_path')" %}

{% macro use_callers_path(is_restricted) -%}
    -- The table's policies must run as they would in the caller's own scan.
    IF {{ is_restricted }} THEN PERFORM set_config('search_path', callers_path, true); END IF;
{%- endmacro %}

{# The index's own tables show their rows by a policy, which a caller's row_security = off would turn into an error. #}
{% macro settings() -%}
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off SET row_security = on
{%- endmacro %}
