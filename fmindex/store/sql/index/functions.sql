{% import "index/parts.sql" as p with context %}
{% import "index/filter.sql" as filter with context %}
{% import "index/candidates.sql" if not metric.in_sql else "index/search.sql" as search with context %}
{% import "index/memory.sql" as memory with context %}
{% include "index/state.sql" %}
{% include "index/wire.sql" %}
{{ filter.functions() }}
{{ search.functions() }}
{{ memory.functions() if not metric.geometry }}
{{ p.on_functions(functions, "GRANT EXECUTE ON FUNCTION %s TO PUBLIC") }}
