"""Files of several frames. A file is deleted whole, so all its frames are best or none is."""

from collections import defaultdict
from collections.abc import Sequence

from impro_ops.photos.deduplicating.fingerprints import Fingerprint
from impro_ops.photos.deduplicating.grouping import Group
from impro_ops.photos.deduplicating.ranking import choose_among_copies


def protect_sequences(groups: Sequence[Group]) -> list[Group]:
    """Split groups, so that each frame of a file that must stay is the best of one."""
    twins = _find_twins(groups)
    result = []
    for group in groups:
        stills = [each for each in group if each not in twins]
        parts = {each: [each] for each in group if twins.get(each) is each}
        for each in group:
            if each in twins and each not in parts:
                parts[twins[each]].append(each)
        if stills:
            best = group[0]
            if best in twins:
                parts[twins[best]] += stills
            else:
                result.append(stills)
        result += parts.values()
    return result


def _find_twins(groups: Sequence[Group]) -> dict[Fingerprint, Fingerprint]:
    """For each frame of a file of several, that frame in the best file with the same frames."""
    files: dict[str, dict[Fingerprint, int]] = defaultdict(dict)
    for number, group in enumerate(groups):
        for each in group:
            origin = each.picture.origin
            if origin.path and origin.stored_frames > 1:
                files[origin.path][each] = number
    alike: dict[object, dict[Fingerprint, Group]] = defaultdict(dict)
    for path, numbers in sorted(files.items()):
        frames = sorted(numbers, key=lambda each: each.picture.frame)
        is_whole = len(frames) == frames[0].picture.origin.stored_frames
        content = frames[0].has_more_content, *map(numbers.get, frames)
        alike[content if is_whole else path][frames[0]] = frames
    twins: dict[Fingerprint, Fingerprint] = {}
    for frames_of in alike.values():
        best, doubtful = choose_among_copies(list(frames_of))
        for first, frames in frames_of.items():
            twins.update(zip(frames, frames if first in doubtful else frames_of[best], strict=True))
    return twins
