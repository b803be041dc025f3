{# The shared schema's own upkeep. These scripts find out for themselves what is missing. #}
{% import "database.sql" as database %}

{% macro is_installed() %}
SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
               WHERE n.nspname = 'fmindex' AND c.relname = 'schema_version')
{% endmacro %}

{% macro revision() %}SELECT version_num FROM fmindex.schema_version{% endmacro %}

{% macro too_new() %}The fmindex schema of this database is from a later release: upgrade this package{% endmacro %}

{# The lock is held to the end of the transaction, so that two sessions do not define things at once. #}
{% macro lock_schema() %}
DO $charge$
DECLARE
    other name;
BEGIN
    PERFORM pg_advisory_xact_lock(7380671283190128);
    IF current_setting('server_version_num')::int < 140000 THEN
        RAISE 'fmindex needs PostgreSQL 14 or later: upgrade the server';
    END IF;
    SELECT pg_get_userbyid(nspowner) INTO other FROM pg_namespace WHERE nspname = 'fmindex' AND NOT pg_has_role(nspowner, 'USAGE');
    IF FOUND THEN RAISE 'the schema fmindex belongs to the role "%": use it, or a member of it', other; END IF;
END $charge$;
{% endmacro %}

{% macro require_extension(name) %}
DO $extension$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = {{ name | literal }}) THEN CREATE EXTENSION {{ name | name }}; END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE 'the extension % is missing and could not be created (%): have an administrator run CREATE EXTENSION %, which comes with PostgreSQL''s contrib package',
        {{ name | literal }}, SQLERRM, {{ name | literal }};
END $extension$;
{% endmacro %}

{# Each step is the revision that it starts from, and its SQL. #}
{% macro upgrade(steps, last) %}
{% set shared %}{% include "shared/all.sql" %}{% endset %}
DO $upgrade$
DECLARE
    present text;
BEGIN
{{ lock_schema() }}
{{ require_extension("cube") }}
IF to_regnamespace('fmindex') IS NULL THEN CREATE SCHEMA fmindex; END IF;
{% for start, statements in steps %}
IF ({{ is_installed() }}) THEN present := ({{ revision() }}); END IF;
IF present IS NOT DISTINCT FROM {{ start | literal }} THEN
    EXECUTE $revision${{ statements }}$revision$;
END IF;
{% endfor %}
IF present > {{ last | literal }} THEN RAISE '{{ too_new() }}'; END IF;
{{ database.script(shared) }};
END $upgrade$
{%- endmacro %}
