{# All of an index's functions. #}
{% import "index/filter.sql" as filter with context %}
{% import "index/cache.sql" as cache with context %}
{% import "index/candidates.sql" as candidates with context %}
{% import "index/plugins.sql" as plugins with context %}
{{ plugins.mapping_sql.functions() if plugins.mapping_sql.functions is defined }}
{% include "index/log.sql" %}
{% include "index/state.sql" %}
{% include "index/wire.sql" %}
{{ filter.functions() }}
{% if metric.in_sql %}
{% include "index/query.sql" %}
{% include "index/search.sql" %}
{% include "index/pairs.sql" %}
{% include "index/public.sql" %}
{% else %}
{{ candidates.functions() }}
{% endif %}
{% if metric.is_cacheable %}
{{ cache.functions() }}
{% endif %}

-- The policies on the tables say who sees their rows. A restore may have left out these rights, so each upgrade gives them.
GRANT SELECT ON {% for table in plugins.tables %}{{ ix.qualified(table) }}, {% endfor %}{{ ix.qualified("leaves") }} TO PUBLIC;
DO $body$ DECLARE own record; BEGIN
    FOR own IN SELECT * FROM fmindex.functions_of({{ ix.name }}) LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', own.function);
    END LOOP;
    -- A trigger's function runs whatever the writer's rights are. Whoever may execute it could put it on another table.
    REVOKE EXECUTE ON FUNCTION {{ ix.qualified("log") }} FROM PUBLIC;
END $body$;
