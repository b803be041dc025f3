{% import "index/filter.sql" as filter with context %}
{% import ix.search_template as search with context %}
{% include "index/state.sql" %}
{{ filter.functions() }}
{{ search.functions() }}
DO $body$ DECLARE own regprocedure; BEGIN
    FOR own IN SELECT p.oid FROM pg_proc p WHERE p.pronamespace = 'fmindex'::regnamespace
               AND p.proname IN (SELECT {{ ix.name }} || '_' || unnest('{ {{ functions | join(", ") }} }'::text[])) LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', own);
    END LOOP;
END $body$;
