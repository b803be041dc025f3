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
DO $lock$ BEGIN PERFORM pg_advisory_xact_lock(7380671283190128); END $lock$;
{% endmacro %}

{% macro require_right_to_create() %}
DO $right$ BEGIN
    IF NOT fmindex.admit(current_user) THEN
        RAISE 'the schema fmindex belongs to the role "%": have it run GRANT CREATE ON SCHEMA fmindex TO %',
            (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'fmindex'), quote_ident(current_user);
    END IF;
END $right$;
{% endmacro %}

{# A subscriber stops at the first change to a table that it lacks, and the user's own writes then wait behind that. #}
{% macro require_unpublished() %}
DO $published$
DECLARE
    publication name := (SELECT pubname FROM pg_publication WHERE puballtables LIMIT 1);
BEGIN
    IF publication IS NULL AND current_setting('server_version_num')::int >= 150000 THEN
        publication := (SELECT p.pubname FROM pg_publication p JOIN pg_publication_namespace n ON n.pnpubid = p.oid
                        WHERE n.pnnspid = to_regnamespace('fmindex') LIMIT 1);
    END IF;
    IF publication IS NOT NULL AND nullif(current_setting('fmindex.allow_publication', true), '')::boolean IS NOT TRUE THEN
        RAISE 'the publication "%" would send fmindex''s own tables, and a subscriber that lacks them would stop: '
              'publish your tables by name or by schema instead, or index them on the subscriber, or if all its readers pass over '
              'unknown tables run ALTER DATABASE % SET fmindex.allow_publication = on', publication, quote_ident(current_database());
    END IF;
END $published$;
{% endmacro %}

{% macro require_extension(name) %}
DO $extension$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = {{ name | literal }}) THEN CREATE EXTENSION {{ name | name }}; END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE 'the extension % is missing and could not be created (%): have an administrator run CREATE EXTENSION %, which comes with PostgreSQL''s contrib package',
        {{ name | literal }}, SQLERRM, {{ name | literal }};
END $extension$;
{% endmacro %}

{% macro lock_to_create() %}
{{ lock_schema() }}
{{ require_unpublished() }}
{{ require_right_to_create() }}
{% endmacro %}

{% macro shared_functions(names) -%}
    SELECT p.oid::regprocedure FROM pg_proc p
    WHERE p.pronamespace = 'fmindex'::regnamespace AND p.proname = ANY ('{ {{ names | join(", ") }} }')
    -- An index of an earlier format may have a function of the same name, and another owner.
    AND pg_has_role(p.proowner, 'USAGE')
{%- endmacro %}

{# Each step is the revision that it starts from, and its SQL. `shared` defines the functions that have these `names`.
   Unless it is to be done `always`, a schema that is at the `last` revision is left as it is. #}
{% macro upgrade(steps, last, shared, names, always) %}
DO $upgrade$
DECLARE
    present text;
    keeper name;
    usual_role text := current_setting('role');
    shared regprocedure;
    has_dropped boolean := true;
BEGIN
IF current_setting('server_version_num')::int < 140000 THEN RAISE 'fmindex needs PostgreSQL 14 or later: upgrade the server'; END IF;
{{ lock_schema() }}
IF ({{ is_installed() }}) THEN present := ({{ revision() }}); END IF;
IF present > {{ last | literal }} THEN RAISE '{{ too_new() }}'; END IF;
{% if not always %}
IF present = {{ last | literal }} THEN RETURN; END IF;
{% endif %}
IF present IS DISTINCT FROM {{ last | literal }} THEN {{ require_unpublished() }} END IF;
{{ require_extension("cube") }}

-- What is shared belongs to one role, whoever installs or upgrades it: the database's owner, if the first of them can act as that.
SELECT pg_get_userbyid(nspowner) INTO keeper FROM pg_namespace WHERE nspname = 'fmindex';
IF NOT pg_has_role(keeper, 'USAGE') THEN RAISE 'the schema fmindex belongs to the role "%": use it, or a member of it', keeper; END IF;
keeper := coalesce(keeper, (SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = current_database()));
IF pg_has_role(keeper, 'USAGE') AND has_schema_privilege(keeper, (SELECT extnamespace FROM pg_extension WHERE extname = 'cube'), 'USAGE')
   AND NOT EXISTS (SELECT FROM pg_proc p WHERE p.proname = 'describe' AND p.pronamespace = to_regnamespace('fmindex') AND p.proowner <> to_regrole(quote_ident(keeper))) THEN
    BEGIN
        PERFORM set_config('role', keeper, true);
    EXCEPTION WHEN insufficient_privilege THEN NULL;
    END;
END IF;

IF to_regnamespace('fmindex') IS NULL THEN CREATE SCHEMA fmindex; END IF;
{% for start, statements in steps %}
IF present IS NOT DISTINCT FROM {{ start | literal }} THEN
    EXECUTE $revision${{ statements }}$revision$;
    present := ({{ revision() }});
END IF;
{% endfor %}

-- PostgreSQL cannot replace a function by one with other parameters, so drop each that nothing is bound to.
-- An index of an earlier format still calls them as they were, until it is converted.
WHILE has_dropped AND NOT EXISTS (SELECT FROM fmindex.catalog WHERE format < {{ format }}) LOOP
    has_dropped := false;
    FOR shared IN {{ shared_functions(names) }} LOOP
        BEGIN
            EXECUTE format('DROP ROUTINE %s', shared);
            has_dropped := true;
        EXCEPTION WHEN dependent_objects_still_exist THEN NULL;
        END;
    END LOOP;
END LOOP;
EXECUTE $shared${{ shared }}$shared$;
FOR shared IN {{ shared_functions(names) }} LOOP
    EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', shared);
END LOOP;
PERFORM set_config('role', usual_role, true);
END $upgrade$
{%- endmacro %}
