"""The background model's tuned constants.

Levels are of 8-bit YUV in video range, and px is an analysed pixel. A star marks a value that was chosen by
inspection. The others were fitted together with the tracker's.
"""

from streamscene.models.records import Record


class Params(Record):
    # A setting of the `detect` stage
    absorb_s: float = 3.0

    # The tolerance of a pixel (gaussian_model.py)
    variances: float = 12.0  # the learned variance's factor in the squared tolerance
    luma_floor: float = 12.0  # levels, from mid-grey up
    dark_luma_floor: float = 8.5  # levels, at black
    chroma_floor: float = 7.1  # levels
    misregistration_px: float = 0.35
    start_luma_variance: float = 8.5  # levels^2
    start_chroma_variance: float = 1.0  # levels^2
    exposure: float = 1.0  # not tuned: the subtractor measures it, and the floors scale with it

    # Learning (gaussian_model.py)
    update_period_s: float = 0.5  # * each row is updated so often
    update_share: float = 0.07  # * or sooner, by this share of the background's age
    mean_memory_s: float = 8.0
    variance_memory_s: float = 5.7
    variance_prior_s: float = 0.55  # the weight of the start variance
    foreground_in_variance: float = 0.1  # the weight of a foreground pixel
    established_s: float = 1.5  # * a mean that has been seen for longer is trusted
    young_standing: float = 0.53  # the share of its time that a younger mean holds against a candidate
    candidate_lead_s: float = 0.12  # by which a candidate must outlast the mean
    candidate_decay: float = 0.32  # seconds lost per second in which the mean shows
    covered_decay: float = 1.2  # per second, of a young mean that an object looks like
    passing_share: float = 0.84  # of an object's length, which must pass before a pixel is learned
    freeze_margin: float = 0.063  # a share of a box's shorter side

    # Shadows, ghosts and foliage (gaussian_model.py, false_positives.py)
    shadow_darkest: float = 0.43  # the least ratio of luma
    shadow_texture: float = 0.12  # how much that ratio may differ between neighbours
    solid_share: float = 0.13  # a blob with less that is surely no shadow may be one
    ghost_edge_ratio: float = 1.1  # how much stronger an outline must be in the background
    ghost_edge_noise: float = 1.8  # levels
    sway_share: float = 0.65  # of a blob's pixels, whose colours the background has close by
    tracked_sway_share: float = 0.8  # the same under a track

    # Light and cuts: a misfit is the share of pixels that do not fit (subtractor.py)
    calm_misfit: float = 0.02  # * with less, an empty scene may be skipped
    sudden_misfit: float = 0.15  # * with more, a tone curve is tried
    tone_period_s: float = 0.5  # *
    lost_misfit: float = 0.5  # * with more, nothing is detected
    lost_s: float = 1.0  # * and after this the background starts again
    cut_misfit: float = 0.06  # * a rise by this much in one frame is a cut
    cut_spread: float = 0.4  # * if it is in this share of the blocks
    min_gain_change: float = 0.04  # *

    # Stabilisation (subtractor.py)
    landmark_period_s: float = 2.0  # *
    max_shift: float = 0.0417  # * a share of the picture's longer side
    reanchor_s: float = 1.0  # * after this the background follows a shift

    # Night (night.py)
    daylight_level: float = 70.0  # * levels above black
    min_exposure: float = 0.35  # *
    dark_exposure: float = 0.7  # * under this a picture is denoised, and beams are suppressed
    beam_offset: float = 15.0  # * levels, added before the logarithm
    beam_min_ratio: float = 0.1  # * log luma over the background
    beam_edge: float = 0.6  # * log luma between neighbours, which marks an object
    beam_chroma: float = 20.0  # * levels, which mark an object
    lamp_level: float = 190.0  # * of luma
    beam_clearance_px: float = 3.0  # * around those marks

    # A lit street at night (night.py). An outline's length is in the picture's width plus height.
    max_lit_level: float = 120.0  # * levels above black: a brighter picture is daylight
    lit_share: float = 0.11  # * of the foreground's outline, that must be a beam's
    lit_release: float = 0.06  # *
    lit_memory: float = 60.0  # * the length of outline that it goes by
    lit_prior: float = 4.0  # * the length that it starts with, all sharp
    soft_edge: float = 0.25  # * log luma between neighbours, at most, on that outline
    lit_beam_chroma: float = 60.0  # * a beam has another colour than the street's lamps
    soft_level: float = 215.0  # * of luma, at most, on that outline
