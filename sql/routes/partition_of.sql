-- Each key goes to the partition that scores highest for it, so a new partition takes its share from
-- all the others and no key moves between those. SHA-256 gives every server the same answer.
create or replace function soda.partition_of(key text, partitions int[])
returns int language plpgsql immutable strict as $$
declare
  candidate int;
  score bytea;
  best int;
  best_score bytea := '';
begin
  foreach candidate in array partitions loop
    score := sha256(convert_to(candidate || ':' || key, 'UTF8'));
    if score > best_score then
      best := candidate;
      best_score := score;
    end if;
  end loop;
  return best;
end $$;
