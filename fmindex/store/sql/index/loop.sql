{# The search's one loop in SQL. It takes a radius from seeds, and filters by it. index/refine.sql does the rest.

   It is a plain query, so that it serves in the index's function and in a statement with a caller's condition alike.
   Both give it `asked`, which is what the function "prepare" returned, and `explaining`. They differ only in which
   rows count, and say that by these arguments:

     are_few             whether so few rows count that it is quicker to refine them all
     seeds_per_row       how many seeds to take for each that is needed, since some will not count
     most_seeds          how many seeds cost as much as refining all rows that count
     the call block      those of the rows in the arrays seeds.k1, seeds.k2 and so on that count

   It gives one row: the radius, `most` (the radius widened), the candidates' keys or else a `scan_reason`, and a report. #}
{% import "index/parts.sql" as p with context %}
{% import "index/refine.sql" as refine with context %}
{% import "index/plugins.sql" as plugins with context %}

{# How many rows that count are enough to give a tight radius. Edit distances have a loose bound, and need more. #}
{% set seeds_needed = "greatest(" ~ (8 if metric.reads == "text" else 2) ~ " * asked.k, 8)" %}

{% macro radius_from_seeds(first_seeds, most_seeds, counted_seeds) %}
    -- Any k rows that count bound the k-th distance. While the seeds hold fewer, and the index has more, take more.
    WITH RECURSIVE tries (wanted, found_rows, kth{{ ", " ~ p.keys() if not metric.has_exact_filter }}) AS (
        SELECT {{ first_seeds }}, NULL::bigint, NULL::float8{{ ", " ~ p.keys("asked.") if not metric.has_exact_filter }}
        WHERE probe.head IS NOT NULL AND asked.k > 0
        UNION ALL
        SELECT {{ limits.SEED_GROWTH }} * t.wanted, seeds.found_rows, {{ refine.kth(counted_seeds) }}{{ ", " ~ p.keys("seeds.") if not metric.has_exact_filter }}
        FROM tries t, {{ ix.qualified("seeds") }}(probe.head, probe.image, t.wanted, asked.budget{{ plugins.piece_arguments("asked.query") }}) seeds
        WHERE t.kth IS NULL AND ({{ limits.SEED_GROWTH }} * t.found_rows < t.wanted) IS NOT TRUE
          AND (t.found_rows IS NULL OR t.wanted <= {{ most_seeds }})
    )
    SELECT least(asked.radius, t.kth) AS radius, t.kth IS NOT NULL AS is_known, t.found_rows AS seeds{{ ", " ~ p.keys("t.") if not metric.has_exact_filter }}
    FROM (SELECT) always LEFT JOIN tries t ON t.kth IS NOT NULL LIMIT 1
{% endmacro %}

{% macro candidates(for_nearest, are_few, seeds_per_row, most_seeds) %}
SELECT bound.radius, {{ refine.widen("bound.radius") }} AS most,
       {% if for_nearest and not metric.has_exact_filter %}
       -- An inexact filter may lose the very seeds that gave its radius.
       {{ p.concatenated_keys(["near.", "asked.", "bound."]) }},
       {% else %}
       {{ p.concatenated_keys(["near.", "asked."]) }},
       {% endif %}
       CASE WHEN start.scan_reason IS NOT NULL THEN start.scan_reason
            WHEN probe.head IS NULL THEN 'the query is far from all rows'
            WHEN NOT bound.is_known THEN 'too few of the rows that count are near the query'
            WHEN near.images > asked.budget THEN 'the filter would leave too many rows'
       END AS scan_reason,
       CASE WHEN explaining THEN jsonb_build_object(
           'seeds', bound.seeds, 'leaves', near.leaves, 'heads', near.heads, 'images', near.images, 'pending', asked.pending
       ) END AS stages
FROM (SELECT coalesce(asked.scan_reason, CASE WHEN {{ are_few }} THEN 'few rows count' END) AS scan_reason OFFSET 0) start,
-- These functions are strict, so a NULL turns off a step and all that follow it.
{{ ix.qualified("probe") }}(CASE WHEN start.scan_reason IS NULL THEN asked.query END) probe,
LATERAL (
{% if for_nearest %}
{{ radius_from_seeds("(" ~ seeds_needed ~ " * " ~ seeds_per_row ~ ")", most_seeds, caller()) }}
{% else %}
    SELECT asked.radius, true AS is_known, NULL::bigint AS seeds
{% endif %}
) bound,
{{ ix.qualified("filter") }}(
    CASE WHEN bound.is_known THEN probe.head END, probe.image, {{ plugins.reach("bound.radius", "probe.head", "probe.size", "probe.terms") }},
    asked.budget, explaining{{ plugins.piece_arguments("asked.query", "bound.radius") }}
) near
{% endmacro %}
