# Each number says where it comes from. "Recalled" means from memory and unverified. "Fitted" means
# set so that a white wall at 1 and 2 m has the published disparity noise of 0.08 px (Keselman and
# others, 2017), and a dark one starts to lose its depth at the rated 4 m.
name: r200
description: Intel RealSense R200, active stereo with infrared laser dots
technology: active_stereo

# The colour camera in the YCB-M dataset, as a third party's loader gives it.
intrinsics: {width: 640, height: 480, fx: 618.141, fy: 618.141, cx: 311.4659, cy: 236.2927}
depth_unit: 0.001 # m; librealsense's specification
rated_range: [0.5, 4.0] # m; the maker's figure, for which the near end needs a smaller image
frame_rate: 30 # a second; the lower of the two in the YCB-M paper

imager: # all estimated, for a small phone sensor that is binned to 640×480
  blur_px: 0.6
  vignetting: 0.25
  sensitivity: 4.0
  channel_response: [0.6, 1.0, 0.65]
  full_well: 12000
  read_noise: 7.0
  gain_pattern: 0.005
  dark_pattern: 2.0
  bits: 10
exposure: {target: 0.2, min_ms: 0.05, max_ms: 32.0, max_gain: 16} # estimated, for 30 frames a second
colour: {gamma: 2.22, toe: 0.099, denoising: 0.65, sharpening: 0.4} # the D405's, as a stand-in

active_stereo:
  # The maker's size; the focal length is between those that its 59°×46° field gives.
  intrinsics: {width: 628, height: 468, fx: 560, fy: 560, cx: 313.5, cy: 233.5}
  offset: [-0.0594, 0, 0] # m; public robot descriptions. The colour camera is between the eyes
  projector:
    position: [0.02, 0, 0] # m; estimated
    wavelength_nm: 859 # recalled
    field_deg: [70, 52] # estimated, to cover the eyes
    cells: [330, 230] # the pattern is not published: this line and the next three are estimated
    lit_share: 0.3
    blur_cells: 0.35
    leak: 0.05
  imager:
    sensitivity: 180 # electrons per ms from a white wall at 1 m; fitted
    ambient_sensitivity: 0.005 # electrons per ms and lux; estimated for a room
    blur_px: 0.6 # estimated
    vignetting: 0.45 # the cos⁴ law at the corner, less a little; estimated
    speckle: 0.078 # fitted
    full_well: 8000 # electrons; estimated
    read_noise: 12.0 # electrons; estimated for an early global shutter
    gain_pattern: 0.01 # estimated
    bits: 10 # recalled
  exposure: {target: 0.2, min_ms: 0.1, max_ms: 32.0, max_gain: 8} # estimated
  stereo:
    baseline: 0.07 # m; librealsense's specification
    disparities: 64 # the same
    # The same: 628×468 and 320×240. The search alone would end at 0.63 and 0.32 m.
    published_nearest: [[560, 0.72], [285, 0.32]]
    subpixel_steps: 32 # recalled
    step_penalty: 0 # the chip is recalled to have no semi-global stage
    jump_penalty: 0
    # The rest are estimated: the chip's own thresholds are in units that are not published.
    uniqueness: 6
    left_right_px: 1
    min_correlation: 0.2
    window_px: [7, 7] # the chip's box (Keselman and others, at second hand)
