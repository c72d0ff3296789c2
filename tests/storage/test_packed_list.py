import random

from memcurator.storage.base import packed_list
from memcurator.storage.base.packed_list import PackedList


def test_a_packed_list_behaves_as_a_plain_one(monkeypatch):
    monkeypatch.setattr(packed_list, "_BLOCK", 3)
    chance = random.Random(1)
    plain, packed = list(range(40)), PackedList(range(40))
    for step in range(400):
        at, action = chance.randrange(-len(plain), len(plain)), chance.randrange(6)
        for items in (plain, packed):
            if action == 0:
                items[at] = step
            elif action == 1:
                del items[at]
            elif action == 2:
                items.insert(at, step)
            elif action == 3:
                items[at:] = [step] * 20
            items.append(step)
        assert (list(packed), packed[-1], packed[at:-2]) == (plain, plain[-1], plain[at:-2])
