{# Strings, in three pieces. Two edits leave one of them whole, and move it by at most two places. #}

{% import "metrics/levenshtein.sql" as levenshtein with context %}

{# Which letters are there, and which twice. An edit sets at most one of these bits, and clears at most one. #}
{% macro word(text) -%}
(SELECT coalesce(bit_or(int8 '1' << l.slot | CASE WHEN l.times > 1 THEN int8 '1' << (l.slot + 32) ELSE 0 END), 0) FROM (
    SELECT ascii(letter) % 32 AS slot, count(*) AS times FROM (SELECT unnest(string_to_array(left({{ text }}, {{ limits.LENGTH }}) COLLATE "C", NULL))) u (letter) GROUP BY 1
) l)
{%- endmacro %}

{% macro piece(text, length, shift) -%}
    hashtextextended(substr({{ text }}, (place::int8 * {{ length }} / 3)::int + 1 + {{ shift }}, ((place + 1)::int8 * {{ length }} / 3 - place::int8 * {{ length }} / 3)::int) COLLATE "C", 3::int8 * {{ length }} + place)
{%- endmacro %}

{% macro pieces(value) -%}
SELECT {{ piece("t.text", "length(t.text)", 0) }}, t.word
FROM (SELECT {{ levenshtein.compared(value) }}, {{ word(levenshtein.compared(value)) }} OFFSET 0) t (text, word), (VALUES (0), (1), (2)) p (place)
{%- endmacro %}

{% macro declare() %}
    edits int := coalesce(floor(least(radius, CASE WHEN wanted IS NULL THEN 3 END)), 2);
    word int8;
{% endmacro %}

{# Some whole piece has at most `place` edits before it, and at most edits − place after it (Li and others, 2011). #}
{% macro sharing() -%}
    generate_series(greatest(length(query) - edits, 0), length(query) + edits) own,
    LATERAL (SELECT least(own, {{ limits.LENGTH }}) - least(length(query), {{ limits.LENGTH }})) d (gap),
    LATERAL (SELECT greatest(-d.gap, 0), greatest(d.gap, 0) OFFSET 0) row_is (shorter, longer),
    LATERAL (
        SELECT unnest(l.ids) AS id, unnest(l.words) AS word FROM {{ ix.qualified("piece") }} l WHERE l.piece = ANY (ARRAY(
            SELECT {{ piece("query", "own", "shift") }} FROM generate_series(0, edits) place, generate_series(-place, place) shift
            WHERE abs(length(query) - own - shift) <= edits - place AND place * own / 3 + shift >= 0
        ))
    ) u
{%- endmacro %}

{# The longer string has as many letters to spare as the shorter one has, and the difference in length. #}
{% set in_row = "bit_count((u.word & (~word))::bit(64)) + row_is.shorter" %}
{% set in_query = "bit_count((word & (~u.word))::bit(64)) + row_is.longer" %}

{% macro list() %}
    serves := edits < 3;
    IF NOT serves THEN RETURN; END IF;
    word := {{ word("query") }};
    IF wanted IS NULL THEN
        ids := ARRAY(SELECT DISTINCT u.id FROM {{ sharing() }} WHERE {{ in_row }} <= edits AND {{ in_query }} <= edits);
    ELSE
        ids := ARRAY(
            SELECT u.id FROM {{ sharing() }} GROUP BY u.id ORDER BY min({{ in_row }} + {{ in_query }}) - 3 * count(*) LIMIT wanted
        );
        serves := cardinality(ids) = wanted;
    END IF;
{% endmacro %}
