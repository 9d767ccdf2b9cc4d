import numpy as np
from recordings import tone

from vivavoce.audio.decode import load
from vivavoce.dub.separation import hop_at, istft, masked, separate, stft
from vivavoce.protocols import RATE


def test_two_people_who_overlap_on_a_channel_each_are_both_removed(synthetic):
    loud = load(synthetic("The room had to look disgusting.", "en"))[: 2 * RATE]
    soft = load(synthetic("La chambre était vraiment très sale.", "fr"))[: 2 * RATE]
    voices = np.stack([0.05 * loud / loud.std(), 0.015 * soft / soft.std()], axis=1)
    chord = sum(tone(2, hz, level=0.008) for hz in (262, 330, 392))
    mixed = stft(voices + chord[:, None], hop_at(RATE))
    found = separate(mixed, RATE, ("FL", "FR"), np.ones(mixed.shape[1], bool))
    left = istft(masked(stft(voices, hop_at(RATE)), found)[0])
    assert len(found.odds)
    assert all(10 * np.log10(np.sum(left**2, axis=0) / np.sum(voices**2, axis=0)) < -10)
