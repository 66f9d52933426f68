"""The stored settings of fae_gan, mlcr and ccae, which held the keys of all kinds of model."""

from typing import Any

_ATTENTION = "skips attention_width attention_gate"
_REDRAWING = "max_width fine_tune_share rare_share"
_WASSERSTEIN = f"""
    {_REDRAWING} critic_width critic_steps classification_weight critic_classification_weight
    penalty_weight conditioning simultaneous warm_up_share flip_share own_share
    reconstruction_share penalty_share
"""
_ATTGAN = f"{_WASSERSTEIN} decoder_width critic_norm reconstruction_weight"
_EDITOR_KEYS = {
    "local": f"""
        {_ATTENTION} decoder_width critic_width pretrained change_weight roughness_weight
        penalty_share
    """,
    "fae_gan": f"{_ATTGAN} {_ATTENTION} decoder_norm attention_statistics",
    "attgan": _ATTGAN,
    "stargan": f"{_WASSERSTEIN} cycle_weight residual_blocks",
    "icgan": f"{_REDRAWING} decoder_width critic_width noise_size encoder_share",
    "fader": f"{_REDRAWING} decoder_width fader_weight",
}

_GCN = "gcn_share gcn_learning_rate normalize_dependency gcn_residual"
_EXCHANGE = "rounds pseudo_label_weight"
_LABELLER_KEYS = {
    "mlcr": f"""
        {_GCN} {_EXCHANGE} multi_view_weight signed_cosine coregularization_weight ramp_share
        class_aware
    """,
    "mean_teacher": "consistency_weight teacher_decay ramp_share",
    "co_training": f"{_EXCHANGE} confidence",
    "mlct": f"{_EXCHANGE} mlct_blend mlct_share",
}
_VIEW_KEYS = {
    "resnet": f"""
        {_GCN} depth width frozen_stages crop_margin flip distortion erase separate_augmentation
    """,
    "frozen": "backbone",
}

_CCAE_KEYS = {
    "transformer": """
        decoder num_blocks num_heads token_width code_width capsule_layers capsule_hidden
        deformations deformation_weight equal_votes presence_noise center_scenes input_gain
        pose_gain scale_gain
    """,
    "agreement": "restarts",
}


def upgraded_editor(settings: dict[str, Any]) -> dict[str, Any]:
    # The baselines ignored `local`.
    if settings.pop("local", False) and settings["method"] == "fae_gan":
        settings["method"] = "local"
    return _without_others(settings, _EDITOR_KEYS, settings["method"])


def upgraded_labeller(settings: dict[str, Any]) -> dict[str, Any]:
    if settings.get("class_aware") and settings["method"] in ("co_training", "mlct"):
        # That key replaced all that was their own.
        unused = ("multi_view_weight", "coregularization_weight", "gcn_share")
        settings |= {"method": "mlcr"} | dict.fromkeys(unused, 0.0)
    views = "frozen" if settings.get("backbone") else "resnet"
    settings = _without_others(settings, _VIEW_KEYS, views)
    settings = _without_others(settings, _LABELLER_KEYS, settings["method"])
    if settings["method"] == "mlcr" and not settings.get("class_aware"):
        unread = f"{_EXCHANGE} class_aware".split()
        settings = {key: value for key, value in settings.items() if key not in unread}
    return settings | ({"both_frozen": True} if views == "frozen" else {})


def upgraded_constellations(settings: dict[str, Any]) -> dict[str, Any]:
    return _without_others(settings, _CCAE_KEYS, settings["encoder"])


def _without_others(settings: dict[str, Any], keys: dict[str, str], kind: str) -> dict[str, Any]:
    """Drops the `keys` that only other kinds of model used."""
    dead = set(" ".join(keys.values()).split()) - set(keys.get(kind, "").split())
    return {key: value for key, value in settings.items() if key not in dead}
