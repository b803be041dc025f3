{# Statements about the database as a whole. #}

{% macro survey() %}
SELECT current_setting('server_version_num')::int AS version, current_setting('server_encoding') AS encoding,
       (SELECT pg_get_userbyid(n.nspowner) FROM pg_namespace n
        WHERE n.nspname = 'fmindex' AND NOT pg_has_role(n.nspowner, 'USAGE')) AS other_owner,
       EXISTS (SELECT FROM pg_namespace n WHERE n.nspname = 'fmindex') AS has_schema,
       EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
               WHERE n.nspname = 'fmindex' AND c.relname = 'alembic_version') AS installed
{% endmacro %}

{% macro revision() %}SELECT version_num FROM fmindex.alembic_version{% endmacro %}

{% macro extensions() %}
SELECT e.extname, n.nspname FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
{% endmacro %}

{% macro create_extension(name) %}CREATE EXTENSION IF NOT EXISTS {{ name | name }}{% endmacro %}

{% macro create_schema() %}CREATE SCHEMA fmindex{% endmacro %}

{# Held to the end of the transaction, so that two sessions do not define things at once. #}
{% macro take_turns() %}SELECT pg_advisory_xact_lock(7380671283190128){% endmacro %}

{% macro setting() %}SELECT current_setting(:name){% endmacro %}
{% macro set_locally() %}SELECT set_config(:name, :value, true){% endmacro %}

{% macro script(body) %}DO $script$ BEGIN EXECUTE $statements${{ body }}$statements$; END $script${% endmacro %}

{% macro status() %}
SELECT * FROM fmindex.status WHERE name = coalesce(:name, name) ORDER BY name
{% endmacro %}
