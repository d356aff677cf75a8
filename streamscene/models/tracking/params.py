"""The tracker's tuned constants.

L is an object's scale (the root of its box's area), D the picture's diagonal, and px an analysed pixel. Odds
are natural log odds, and a detector's scores are shares of its usual one. A star marks a value that was
chosen by inspection. The others were fitted together by SPSA, on the footage that docs/tracking.md names.
"""

from streamscene.models.records import Record


class Params(Record):
    # Settings of the `track` stage
    max_gap_s: float = 4.0
    max_still_s: float = 3600.0
    start_score: float = 0.7

    # Kalman filter (kalman.py, propagation.py)
    start_speed: float = 8.9  # L/s: the deviation of a new track's velocity
    wander: float = 0.5  # L/s per root s: random acceleration
    wander_boxes_only: float = 0.15  # * the same with no pictures
    swerve: float = 0.23  # the share of its speed by which it changes, per root s
    resize: float = 0.065  # log size per root s
    resize_per_travel: float = 0.05  # log size per root L travelled
    max_growth: float = 0.3  # * log size in one frame
    speed_growth: float = 1.1  # the power of its size by which its speed grows in perspective
    route_pull_s: float = 1.0  # * how soon a hidden object turns the way of its route
    max_gap_step_s: float = 1.0  # * a longer step is a gap in the stream

    # Perspective (perspective.py)
    min_relative_size: float = 0.15  # * against the picture's middle
    perspective_memory: float = 200.0  # * the most precision that the slope keeps
    perspective_prior: float = 1.4  # the precision of a slope of 0
    perspective_rate: float = 0.13  # the share of a measurement's precision that is independent

    # Feature selection (features.py)
    feature_cells: float = 20.0  # * on a box
    min_cell_px: float = 3.3
    feature_tries: float = 4.0  # * patches cut for a track in one frame
    few_features: float = 5.0  # * with fewer it gets three times the tries
    box_inset: float = 0.12  # the share of each side that is left out where there is no mask
    min_fill_to_mask: float = 0.339  # with less of its box in the foreground, a track ignores the mask
    min_own_share: float = 0.25  # of a new patch, that must be its track's
    min_kept_share: float = 0.48  # the same for a renewed one
    min_texture: float = 4.3  # (levels/px)^2: the structure tensor's smaller eigenvalue
    edge_credit: float = 0.17  # the share of the tensor's trace that is added to that
    refresh_px: float = 2.6  # the travel after which a patch is cut again
    refresh_residual: float = 0.55  # or this share of the greatest residual
    max_drift: float = 0.31  # L across its box, after which a feature is dropped
    max_drift_px: float = 3.7  # added to that
    feature_memory_s: float = 1.1  # of a feature's drift and mean velocity

    # Lucas-Kanade (lucas_kanade.py)
    flow_iterations: float = 5.0  # *
    flow_converged_px: float = 0.15  # *
    flow_damping: float = 0.017  # a share of the tensor's trace
    pixel_noise: float = 2.2  # levels
    independent_pixels: float = 9.7  # in a patch
    match_noises: float = 3.1  # the greatest residual variance, in pixel_noise^2
    match_contrast: float = 0.24  # and in the patch's own variance
    feature_noise_px: float = 0.26  # the least error of a feature's step

    # Block matching (propagation.py)
    search_above_px: float = 1.2  # it runs where the predicted step is less sure than this
    min_followed: float = 0.23  # or where less than this share of the features is found
    search_sigmas: float = 2.5  # its reach, in deviations of that step
    max_search: float = 1.5  # * L
    max_search_px: float = 24.0  # *
    search_features: float = 6.0  # * how many are compared
    search_prior: float = 3.2  # levels per deviation from the prediction
    search_error_cap: float = 30.0  # levels

    # The fit of shift and scale (propagation.py)
    step_outlier: float = 2.0  # the squared Mahalanobis error at which a feature's weight halves
    first_outlier: float = 4.0  # * a factor on that in the first iteration
    drift_tolerance: float = 0.041  # L: the drift at which it halves
    drift_tolerance_px: float = 0.47  # added to that
    static_weight: float = 0.1  # of a feature that has not moved
    moved_px: float = 0.72  # the displacement at which it has half of the rest
    rim_weight: float = 0.18  # of a feature at the box's rim
    growth_noise: float = 0.03  # log size per root s, about its prior
    own_growth: float = 0.25  # log size per L travelled, beyond the perspective
    growth_memory_s: float = 0.7  # of that rate
    flow_noise_px: float = 0.032  # the least error of the fitted shift
    hidden_flow_noise: float = 9.6  # its variance grows by this times the squared odds of being hidden
    good_flow_px: float = 0.46  # the error at which `flow_quality` is a half
    min_flow_quality: float = 0.53  # above this a track counts as followed
    flow_outlier: float = 3.8  # the squared innovation, in variances, beyond which R is inflated
    flow_drift: float = 0.023  # L per root L travelled: the error that flow builds up
    carried_drift: float = 0.156  # the same against a detector's boxes
    carried_resize: float = 0.0727  # log size per root s since the last box

    # Occlusion (occlusion.py)
    gate: float = 0.078  # L around a box, within which foreground is the track's
    tentative_gate: float = 0.12  # L
    clear_overlap: float = 0.096  # the share of a box that others may cover while it is in clear view
    clear_hidden: float = 0.28  # the same for what is nearer
    hidden_share: float = 0.33  # with more, being unseen is no evidence against it

    # Template matching (template_match.py)
    template_period_s: float = 0.07  # *
    rigid_scatter: float = 0.03  # L/s: with less, and good flow, no template is needed
    min_template_mask: float = 0.54  # the least probability that a cell is the object's
    luma_variance: float = 44.0  # levels^2, added to the layer's own
    max_luma_variance: float = 520.0  # levels^2
    chroma_variance: float = 33.0  # levels^2
    mismatch_penalty: float = 0.76  # of a cell that does not fit, where one that fits scores 1
    empty_penalty: float = 0.55  # of a cell that is not foreground
    independent_cells: float = 14.0  # nats for a perfect fit
    template_noise: float = 0.058  # L
    max_template_step: float = 0.28  # L
    template_variance: float = 1.0  # a factor on the measurement's variance
    min_match: float = 0.093  # the least fit that is a measurement
    seen_match: float = 0.64  # the least that counts as seeing the object

    # Colour (appearance.py)
    histogram_period_s: float = 0.15  # *
    histogram_memory_s: float = 1.1
    even_hellinger: float = 0.096  # the squared distance at which the odds are even
    odds_per_hellinger: float = 47.0
    colour_weight: float = 0.509  # of those odds, in association
    min_odds_for_colour: float = -2.31  # a pair with less is not worth a histogram

    # A detector's scores and pace (association.py)
    min_score: float = 0.01  # *
    min_usual_score: float = 0.65  # *
    usual_score_rate: float = 0.004  # * per box
    jitter_rate: float = 0.01  # * per box
    run_period_rate: float = 0.3  # * per run
    max_run_period_s: float = 2.0  # *
    lapse_runs: float = 1.4  # * after so many periods with no box, it has run and found none
    duplicate_iou: float = 0.158  # soft NMS begins here
    nested_duplicate: float = 0.767  # the IoU that a box wholly within a better one counts as
    duplicate_penalty: float = 1.22  # log score per IoU

    # Association (association.py)
    box_gate: float = 0.989  # a box's width plus height
    match_odds: float = 10.2  # for a box that fits exactly and has the usual score
    odds_per_log_score: float = 3.78
    tentative_odds: float = -2.81
    absence_per_s: float = 4.87  # how fast the odds of an unseen track fall
    label_odds: float = -2.87  # for another label
    related_label_odds: float = -1.24  # for another vehicle's, or a rider's
    blob_match_odds: float = -11.6  # in place of the misfit, for a track that has had no box
    blob_odds_per_iou: float = 14.5
    min_whole_boxes: float = 2.0  # * until then a track may be a part of its object
    partial_misfit: float = 4.94  # nats, for a box that holds such a track
    min_box_noise: float = 0.0134  # a share of the size, added to the detector's learned jitter
    noise_per_score: float = 2.34  # how much more a box of score 0 errs
    size_noise: float = 2.24  # a box's size errs so many times as much as its centre
    blob_bias: float = 0.282  # L: how far a blob's edge may be from a box's
    box_innovation_gain: float = 0.49  # on P, of an innovation that persists
    border_px: float = 3.0  # * a box that ends so near the picture's edge is cut off
    border_freedom: float = 1.3  # on P, of the squared innovation there
    correction_share: float = 0.3  # * of the detector's period: the time constant of a correction
    correction_s: float = 0.17  # * and the most

    # The existence of a detected track (association.py, lifecycle.py)
    even_score: float = 0.788  # a box with more adds to a track's confirmation
    max_setback: float = 0.109  # the most that one with less takes away
    confirmed_score: float = 0.98  # *
    score_rate: float = 0.186  # per run, of the running score
    score_rate_s: float = 0.564  # the period at which that rate is a half more
    miss_rate: float = 0.805  # a miss's weight against a box's
    min_detectability: float = 0.36  # of a hidden track
    lasting_score_s: float = 2.74  # the memory of the slow score
    lasting_weight: float = 0.856  # of that score, while flow follows the object
    lasting_scatter: float = 0.0937  # L/s at which that weight halves
    min_shown_score: float = 0.338
    score_hysteresis: float = 0.113
    detector_hold_s: float = 1.68  # of missed runs, after which the foreground takes over
    fresh_box_s: float = 1.63  # after this it takes over what has drifted
    max_drift_variance: float = 0.0458  # L^2 that counts as that
    max_no_box_s: float = 30.0  # * how long flow alone carries a detected object
    recall_memory_s: float = 1.0  # * of the share of tracks that the detector sees
    boxes_only_score_rate: float = 0.4  # * these four apply with no pictures
    boxes_only_min_score: float = 0.3  # *
    box_hidden_s: float = 0.45  # * how long a hidden track with no box is published
    box_missed_s: float = 0.05  # * and one in view

    # Riders, trailers and duplicates (classes.py, split_merge.py)
    rider_overlap: float = 0.6  # * across, of the narrower box
    rider_seat: float = 0.2  # * the feet are at least this share of the cycle's height below its top
    rider_feet: float = 0.05  # * and at most this share below its bottom
    rider_min_area: float = 0.2  # * of the cycle's
    rider_max_height: float = 2.2  # * of the cycle's
    rider_vote: float = 4.0  # * the weight of a ridden cycle's label
    coupling_gap: float = 0.5  # * L of the smaller part
    coupling_slope: float = 0.35  # * the steepest course that counts as seen from the side
    coupling_level: float = 0.15  # * how far the feet may be from one line, as a share of the height
    coupling_overlap: float = 0.3  # * seen from the side, as a share of the shorter part
    coupling_width: float = 0.1  # * seen end on, how far their sides may differ
    coupling_inside: float = 0.75  # * the share of a part's box that must lie in its vehicle's
    coupling_s: float = 0.4  # * of common fate, before two tracks are joined
    duplicate_inside: float = 0.772  # the share of a duplicate's box that lies in the other
    duplicate_s: float = 0.114  # of common fate

    # Measuring edges on the foreground (segmentation.py)
    min_piece_inside: float = 0.49  # the share of a further piece that must lie in the box
    piece_per_distance: float = 0.8  # its least area against the main piece's, per L between them
    large_piece: float = 0.38  # the area that is enough at any distance
    fill_memory_s: float = 2.5
    min_fill: float = 0.3  # the least share of its box that a track is expected to fill
    min_visible: float = 0.3  # * the least share of a hidden box that its fill is judged on
    min_support: float = 0.5  # the share of that which counts as seeing it
    min_fill_to_measure: float = 0.434  # for a detected track
    edge_noise: float = 0.053  # L
    edge_noise_px: float = 0.33  # added to that
    detected_edge_noise: float = 5.81  # a factor on that noise
    shrink_outlier: float = 2.0  # the squared innovation, in variances, at which R doubles
    growth_outlier: float = 2.8  # the same outwards
    innovation_memory_s: float = 0.75
    innovation_gain: float = 1.4  # on P, of an innovation that persists
    flowless_freedom: float = 0.11  # on P, of a tentative track's innovation where there is no flow
    young_s: float = 1.8
    young_resize: float = 0.27  # L per root s
    max_contact: float = 0.24  # the share of an edge along which foreground may run on
    edge_slip: float = 1.3  # deviations by which a box that has slipped may change its size
    hidden_strip: float = 0.36  # the share of a missing strip that something else must cover
    entering_contact: float = 0.165  # the share of a cut-off edge along which more is coming
    entering_noise: float = 0.257  # on P, of the gap times the size
    max_entering_aspect: float = 4.16
    light_memory_frames: float = 10.0  # *

    # Common fate (grouping.py)
    slip_noise_px_s: float = 0.81  # the error of a region's velocity
    slip_noise: float = 0.012  # L/s, added to that
    slip_short_s: float = 1.2  # with features followed for so long in all, its variance doubles
    slip_per_speed: float = 0.11  # how much one object's parts differ, limbs included
    slip_per_growth: float = 0.6  # the error of what the perspective explains
    rigid_per_speed: float = 0.025  # how much a rigid object's parts differ
    rigid_per_variance: float = 0.5  # the weight of the variance within each part
    independent_per_speed: float = 0.25  # how much two objects differ
    max_rigid_odds: float = 3.0
    max_slip_cue: float = 3.8

    # The odds of one object with a whole outline, per unit of each cue (grouping.py)
    group_bias: float = -3.3
    group_slip: float = -0.79
    group_not_rigid: float = -1.3
    group_neck: float = 6.0
    group_faint: float = 1.59
    faint_levels: float = 8.1  # of Y, U and V together
    group_distance: float = -5.36
    group_compact: float = 2.14
    group_abreast: float = -3.03
    group_large: float = -2.78
    large_object: float = 0.2  # D, in the picture's middle
    group_whole_size: float = 0.76
    group_rarer_size: float = -0.67
    group_commoner_size: float = -0.29

    # The odds of one object with a part that does not show (grouping.py)
    link_bias: float = -0.7
    link_rigid: float = 1.6
    link_large: float = -2.0
    link_prior_weight: float = 1.5
    towing_s: float = 0.25  # * the longest headway that is a drawbar
    towing_growth: float = 0.08  # log size per L, above which traffic is seen end on
    hidden_body_s: float = 0.8  # * the longest headway that is an unseen body
    unlit_prior: float = 1.0  # against a drawbar's
    camouflage_prior: float = 1.0  # against a drawbar's
    dark_level: float = 60.0  # * of luma

    # Splitting and merging (split_merge.py)
    grouping_period_s: float = 0.09  # *
    max_grouping_step_s: float = 0.25  # *
    merge_gate: float = 0.15  # L of both tracks
    merge_gate_s: float = 0.6  # or this headway
    max_merge_gate: float = 1.0  # L, up to which that holds
    lamp_reach: float = 0.15  # * D, the same at night
    merge_bias: float = -1.1
    detected_host_odds: float = 6.0  # per log of how much larger a detected neighbour is
    max_host_cue: float = 1.5  # *
    group_isolated: float = -1.91  # per second for which both were seen apart
    split_isolated: float = 0.78  # per second for which it was seen whole
    max_isolated_s: float = 1.5
    max_cusum_odds: float = 3.2
    merge_threshold: float = 2.1  # nat seconds
    tentative_merge_threshold: float = 0.2
    split_margin: float = 0.51  # nats
    split_threshold: float = 0.77  # nat seconds
    tentative_split_threshold: float = 0.17
    min_cut_share: float = 0.11  # of the foreground, on each side
    min_part_px: float = 8.4
    split_speed: float = 0.25  # L/s: the deviation of a new part's velocity
    split_isolated_s: float = 0.23  # that both parts start with

    # The size prior (size_prior.py)
    width_spread: float = 0.3  # log size
    height_spread: float = 0.2  # log size
    row_spread: float = 0.14  # a share of the picture's height
    size_prior_samples: float = 2.3  # the weight of knowing nothing
    rare_size: float = 0.028  # the density of a size that has never been seen
    solid_fill: float = 0.36  # the least fill of a track that teaches sizes and occluders

    # Confirming a blob (lifecycle.py)
    min_hits: float = 4.0  # *
    min_age_s: float = 0.15
    blink_s: float = 0.15  # how long it may vanish
    min_straightness: float = 0.6  # its distance over its path
    max_part_odds: float = -0.6  # that it is a part of a neighbour
    min_travel: float = 0.11  # L
    min_travel_px: float = 2.0
    travel_if_small: float = 0.58  # these three are log factors on that travel, per unit of each cue
    travel_if_ragged: float = 1.43
    travel_if_usual: float = -0.32
    small_object_px: float = 28.0  # in the picture's middle
    undetected_travel: float = 4.7  # a factor, where a detector sees all other tracks
    max_stall_s: float = 1.0  # after this its travel starts again
    crawl_px: float = 0.7  # less is standing still
    clutter_memory_s: float = 3.0
    foliage_px: float = 8.0  # * the root of the area that is tiny
    foliage_s: float = 2.0  # * a younger background has not learned what sways, and confirms nothing tiny
    max_clutter: float = 8.0
    sway_return: float = 0.5  # the share of its reach to which a swaying blob comes back
    sway_clutter: float = 3.0  # the weight of such a blob

    # Insects, webs and rain by a lamp (lifecycle.py)
    solid_blob: float = 0.5  # the least fill
    insect_size: float = 0.022  # * D: the thickness of a solid one
    web_size: float = 0.045  # * D: of a ragged one
    insect_light: float = 0.3  # * the least share that is brighter than the background
    insect_travel: float = 0.12  # * D that it must go
    insect_straightness: float = 0.7  # *
    min_insect_s: float = 0.5  # *
    insect_s: float = 4.0  # * after this it is taken for an object

    # Losing and deleting (lifecycle.py)
    proven_travel: float = 0.7  # L, after which it may stand still
    proven_share: float = 0.03  # D, the same
    still_radius: float = 0.22  # L
    unproven_still_s: float = 2.0
    sway_reach: float = 0.1  # D: a track that has gone no further
    sway_path: float = 3.0  # and has a path of so many times that is foliage
    followed_speed: float = 0.14  # L/s, above which flow alone shows a blob
    max_followed_s: float = 1.5  # and for how long
    coast_in_view_s: float = 0.43
    coast_s: float = 3.8
    leaving_speed: float = 0.14  # L/s
    min_in_view: float = 0.15  # the share of its box
    min_leaving_in_view: float = 0.32
    min_unseen_in_view: float = 0.66

    # Re-identification (reid.py, entry_exit.py)
    return_odds: float = -1.74
    sure_return_odds: float = 3.01  # enough to confirm a track at once
    return_spread: float = 0.41  # L
    return_scale_spread: float = 0.38  # log size
    max_scale_penalty: float = 5.1  # nats
    min_return_in_view: float = 0.67  # the share of the lost track's box
    entry_memory_tracks: float = 200.0  # *
    entry_prior_tracks: float = 20.0  # *
    inner_birth_density: float = 0.26  # where 1 is the picture's mean
    border_birth_density: float = 2.8

    # Doubt (doubt.py)
    doubt_memory_s: float = 1.5  # *
    doubt_release: float = 0.7  # * the share of its threshold under which a symptom is over
    doubt_restart_s: float = 0.5  # * a younger background is in doubt
    doubt_stale_share: float = 0.08  # * of the picture, in foreground that goes nowhere
    crowd_overlap: float = 0.15  # *
    crowd_share: float = 0.28  # * of the foreground, in tracks that touch or overlap
    crowd_picture_share: float = 0.06  # * less foreground counts as this much
    doubt_frame_s: float = 0.15  # * a shorter step is never too long
    doubt_blob_px: float = 8.0  # * smaller blobs are left out
    doubt_step: float = 0.5  # * a share of its size
    doubt_unlinked_share: float = 0.45  # * of the blobs
