{# Strings, in three pieces. Two edits leave one of them whole, and move it by at most two places.
   Wider searches and seeds count shared letters and pairs of letters, in bit columns. #}

{% import "metrics/levenshtein.sql" as levenshtein with context %}
{% import "pieces/columns.sql" as columns with context %}

{# The members of a string are its length, its pairs of letters and its letters. store/indexing/columns.py is their twin.
   A string that is longer than `longest` has just one member, the length longest + 1. #}
{% set longest = numbering.LONGEST %}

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

{# Both ends count as the letter 0. Pairs that hash alike are one member, which can only add to what strings share. #}
{% macro letter_pairs(text) -%}
    SELECT {{ numbering.FIRST_PAIR }} + (ascii(substr({{ text }}, at, 1)) * {{ numbering.PAIR_FACTOR }} + ascii(substr({{ text }}, at + 1, 1))) % {{ numbering.PAIR_SLOTS }} FROM generate_series(0, length({{ text }})) at
{%- endmacro %}

{# The second "e" of a string is another member than the first. #}
{% macro letters(text) -%}
    SELECT {{ numbering.FIRST_LETTER }} + {{ numbering.LETTER_SLOTS }} * generate_series(0, count(*)::int - 1) + u.slot
    FROM (SELECT ascii(unnest(string_to_array({{ text }} COLLATE "C", NULL))) % {{ numbering.LETTER_SLOTS }}) u (slot) GROUP BY u.slot
{%- endmacro %}

{% macro beginning(value) %}left({{ levenshtein.compared(value) }}, {{ longest + 1 }}){% endmacro %}

{% macro column_source(value) %}convert_to({{ beginning(value) }}, 'UTF8'){% endmacro %}

{% macro members(value) -%}
SELECT m.member FROM (SELECT {{ beginning(value) }} OFFSET 0) t (text), LATERAL (
    SELECT length(t.text)
    UNION ALL
    SELECT * FROM ({{ letter_pairs("t.text") }} UNION ALL {{ letters("t.text") }}) u WHERE length(t.text) <= {{ longest }}
) m (member)
{%- endmacro %}

{% macro declare() %}
    size int := length(query);
    -- Seeds are sought among the strings that differ by so much in length.
    edits int := CASE WHEN wanted IS NULL THEN floor(least(radius, {{ longest + 1 }})) ELSE greatest(2, size / 6) END;
    word int8;
    pairs int[]; letters int[];
    block record; best record; among varbit; handicaps varbit[]; digits varbit[]; top int;
    first_ids bigint[]; chosen varbit[]; total bigint := 0;
    lack int; lacks int[]; worst int := {{ longest + 1 }}; rows_by_lack bigint[];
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

{# Runs the call block for each block with strings of a length in reach, and sets `among` to those strings.

   The longer two strings are, the more they must share. So that one threshold serves the block, each row is also in
   top − max(its length, size) of the `handicaps`. With these added, its count is top − (max(lengths) − shared). #}
{% macro each_block() %}
    -- The nearest lengths come first, since they hold the best seeds.
    FOR block IN
        SELECT l.first_id, array_agg(l.member) AS lengths, array_agg(l.bits) AS bits FROM (
            SELECT l.first_id, l.member, l.bits FROM {{ ix.qualified("piece") }} l
            WHERE l.member BETWEEN size - edits AND size + edits ORDER BY l.first_id, l.member
        ) l GROUP BY l.first_id ORDER BY abs(sum(l.member - size)) / count(*)
    LOOP
        among := block.bits[1];
        top := greatest(block.lengths[1], size);
        handicaps := '{}';
        FOR n IN 2..cardinality(block.lengths) LOOP
            WHILE top < block.lengths[n] LOOP
                handicaps := array_append(handicaps, among);
                top := top + 1;
            END LOOP;
            among := among | block.bits[n];
        END LOOP;
        {{ caller() }}
    END LOOP;
{% endmacro %}

{% macro count_shared(members) %}fmindex.tally({{ columns.of_members(members, "block.first_id") }} || handicaps){% endmacro %}

{% macro within_by_columns() %}
    letters := ARRAY({{ letters("query") }});
    {% call each_block() %}
        -- An edit breaks at most two pairs, so a match shares at least max(lengths) + 1 - 2 * edits of them (Ukkonen, 1992).
        among := fmindex.at_least({{ count_shared("pairs") }}, top + 1 - 2 * edits, among);
        -- It also shares max(lengths) - edits letters. Adding a column of 12,000 rows costs as much as refining one row.
        IF bit_count(among) > 4 + size * length(among) / 12000 THEN
            among := fmindex.at_least({{ count_shared("letters") }}, top - edits, among);
        END IF;
        total := total + bit_count(among);
        IF total > budget THEN RETURN; END IF;  -- with no ids, so the search scans
        CONTINUE WHEN bit_count(among) = 0;
        first_ids := array_append(first_ids, block.first_id);
        chosen := array_append(chosen, among);
    {% endcall %}
    ids := ARRAY(SELECT unnest(fmindex.set_bits(chosen[n], first_ids[n])) FROM generate_series(1, cardinality(chosen)) n);
{% endmacro %}

{% macro seeds_by_columns() %}
    -- The seeds are the rows that lack the fewest pairs. `total` counts the chosen rows that lack no more than `worst`,
    -- which falls as far as that leaves `wanted` of them.
    rows_by_lack := array_fill(0, ARRAY[worst + 1], ARRAY[0]);
    {% call each_block() %}
        digits := {{ count_shared("pairs") }};
        among := fmindex.at_least(digits, top + 1 - worst, among);
        WHILE bit_count(among) > 0 LOOP
            best := fmindex.highest(digits, among);
            lack := top + 1 - best.number;
            EXIT WHEN lack >= worst AND total >= wanted;
            first_ids := array_append(first_ids, block.first_id);
            chosen := array_append(chosen, best.holders);
            lacks := array_append(lacks, lack);
            rows_by_lack[lack] := rows_by_lack[lack] + bit_count(best.holders);
            total := total + bit_count(best.holders);
            WHILE worst > 0 AND total - rows_by_lack[worst] >= wanted LOOP
                total := total - rows_by_lack[worst];
                worst := worst - 1;
            END LOOP;
            among := among # best.holders;
        END LOOP;
    {% endcall %}
    serves := total >= wanted;
    IF NOT serves THEN RETURN; END IF;
    ids := ARRAY(
        SELECT unnest(fmindex.set_bits(chosen[c.n], first_ids[c.n]))
        FROM (SELECT n FROM generate_series(1, cardinality(chosen)) n ORDER BY lacks[n], n) c LIMIT wanted
    );
{% endmacro %}

{% macro list() %}
    IF wanted IS NULL AND edits < 3 THEN
        serves := true;
        word := {{ word("query") }};
        ids := ARRAY(SELECT DISTINCT u.id FROM {{ sharing() }} WHERE {{ in_row }} <= edits AND {{ in_query }} <= edits);
        RETURN;
    END IF;
    serves := size + edits <= {{ longest }};
    -- A search for all pairs has no budget, and pairs a row that is not served with every other. So serve all rows or none.
    IF serves AND budget >= 1e12 THEN
        serves := NOT EXISTS (SELECT FROM {{ ix.qualified("piece") }} l WHERE l.member BETWEEN {{ longest + 1 }} - edits AND {{ longest + 1 }});
    END IF;
    IF NOT serves THEN RETURN; END IF;
    pairs := ARRAY({{ letter_pairs("query") }});
    IF wanted IS NULL THEN
        {{ within_by_columns() }}
    ELSE
        {{ seeds_by_columns() }}
    END IF;
{% endmacro %}
