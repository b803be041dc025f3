{# An index's objects, and whom they belong to.

   An internal object is named NAME$WORDS, and a public one NAME_WORD. The words hold neither a dollar sign nor an underscore,
   so no index's name can make one of its objects collide with another's, or with a shared function. #}

CREATE OR REPLACE FUNCTION fmindex.is_internal_to(index_name text, object_name name) RETURNS boolean IMMUTABLE
RETURN starts_with(object_name::text, index_name || '$') AND substr(object_name::text, length(index_name) + 2) ~ '^[a-z ]+$';

CREATE OR REPLACE FUNCTION fmindex.functions_of(index_name text)
RETURNS TABLE (function regprocedure, name name, owner oid, is_public boolean) STABLE
BEGIN ATOMIC
    SELECT p.oid, p.proname, p.proowner, NOT fmindex.is_internal_to(index_name, p.proname) FROM pg_proc p
    WHERE p.proname > index_name::name AND p.proname < (index_name || '`')::name AND p.pronamespace = 'fmindex'::regnamespace
      AND (fmindex.is_internal_to(index_name, p.proname)
           OR p.proname IN (index_name || '_within', index_name || '_nearest', index_name || '_pairs') AND p.pronargs > 1);
END;

CREATE OR REPLACE FUNCTION fmindex.tables_of(index_name text) RETURNS TABLE (relation regclass, owner oid, is_forced boolean) STABLE
BEGIN ATOMIC
    SELECT c.oid, c.relowner, c.relforcerowsecurity FROM pg_class c
    WHERE c.relname > index_name::name AND c.relname < (index_name || '`')::name AND c.relnamespace = 'fmindex'::regnamespace
      AND c.relkind = 'r' AND fmindex.is_internal_to(index_name, c.relname);
END;

CREATE OR REPLACE FUNCTION fmindex.owner_of(index_name text) RETURNS oid STABLE
RETURN (SELECT c.relowner FROM pg_class c WHERE c.oid = to_regclass(format('fmindex.%I', index_name || '$pending')));

{# The policy for changing an index's rows in the shared tables. #}
CREATE OR REPLACE FUNCTION fmindex.may_keep(index_name text) RETURNS boolean STABLE
RETURN pg_has_role(fmindex.owner_of(index_name), 'USAGE');

{# A role that may create in the database could have installed the schema itself, so it may create in it too. #}
CREATE OR REPLACE FUNCTION fmindex.admit(role_name name) RETURNS boolean SECURITY DEFINER LANGUAGE plpgsql {{ fixed_path }} AS $body$
BEGIN
    IF NOT has_schema_privilege(role_name, 'fmindex', 'CREATE') AND has_database_privilege(role_name, current_database(), 'CREATE') THEN
        EXECUTE format('GRANT CREATE ON SCHEMA fmindex TO %I', role_name);
    END IF;
    RETURN has_schema_privilege(role_name, 'fmindex', 'CREATE');
END $body$;

CREATE OR REPLACE FUNCTION fmindex.give_index(index_name text, keeper oid) RETURNS void LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    own record;
BEGIN
    FOR own IN SELECT 'TABLE' AS kind, t.relation::text AS name FROM fmindex.tables_of(index_name) t WHERE t.owner <> keeper
               UNION ALL SELECT 'FUNCTION', f.function::text FROM fmindex.functions_of(index_name) f WHERE f.owner <> keeper
               UNION ALL SELECT CASE c.relkind WHEN 'v' THEN 'VIEW' ELSE 'TYPE' END, c.oid::regclass::text FROM pg_class c
               WHERE c.relname IN (index_name || '$leaves', index_name || '_key') AND c.relnamespace = 'fmindex'::regnamespace
                 AND c.relowner <> keeper LOOP
        EXECUTE format('ALTER %s %s OWNER TO %s', own.kind, own.name, keeper::regrole);
    END LOOP;
EXCEPTION WHEN insufficient_privilege THEN
    -- A member that may not SET ROLE cannot give objects away, and keeps them.
    NULL;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.follow_table(index_name text) RETURNS void LANGUAGE plpgsql {{ fixed_path }} AS $body$
-- Gives the index to its table's owner, and hides its tables from that role if the table's policies apply to it too.
-- An owner who could not have made the index does not get it, since reindex runs its functions.
DECLARE
    indexed pg_class := (SELECT c FROM pg_class c WHERE c.oid = (fmindex.locate(index_name)).relation);
    should_force boolean := indexed.relrowsecurity AND indexed.relforcerowsecurity;
    keeper oid := fmindex.owner_of(index_name);
    own record;
BEGIN
    IF keeper <> indexed.relowner AND pg_has_role(indexed.relowner, 'USAGE') AND fmindex.admit(pg_get_userbyid(indexed.relowner)) THEN
        keeper := indexed.relowner;
    END IF;
    PERFORM fmindex.give_index(index_name, keeper);

    FOR own IN SELECT * FROM fmindex.tables_of(index_name) t WHERE t.is_forced <> should_force LOOP
        EXECUTE format('ALTER TABLE %s %s FORCE ROW LEVEL SECURITY', own.relation, CASE WHEN NOT should_force THEN 'NO' END);
        CONTINUE WHEN own.relation <> format('fmindex.%I', index_name || '$pending')::regclass;
        EXECUTE format('DROP POLICY IF EXISTS logging ON %s', own.relation);
        IF should_force THEN
            EXECUTE format('CREATE POLICY logging ON %s FOR INSERT WITH CHECK (true)', own.relation);
        END IF;
    END LOOP;
END $body$;
