# Each number says where it comes from. "Recalled" means from memory and unverified. No real Astra
# frame was used. The YCB-M paper finds its depth almost the same as the Xtion's, so what has no
# source of its own is copied from xtion.yaml, where it is explained.
name: astra
description: Orbbec Astra, structured light like the Xtion's, with more false depth at the borders
technology: structured_light

# The colour stream of the YCB-M dataset's unit, as the FFB6D repository gives it.
intrinsics: {width: 640, height: 480, fx: 518.2078, fy: 515.9566, cx: 313.5285, cy: 245.1571}
depth_unit: 0.001 # m; recalled
rated_range: [0.6, 8.0] # m; the maker's figure in the YCB-M paper, which is not a cut-off
frame_rate: 30 # a second; the YCB-M paper

imager: # as the Xtion's, all estimated
  blur_px: 0.6
  vignetting: 0.2
  sensitivity: 5.0
  channel_response: [0.6, 1.0, 0.65]
  full_well: 12000
  read_noise: 12.0
  gain_pattern: 0.005
  dark_pattern: 3.0
  bits: 10

exposure: # as the Xtion's, all estimated
  target: 0.2
  min_ms: 0.05
  max_ms: 33.0
  max_gain: 8.0

colour: # as the Xtion's, all estimated
  gamma: 2.22
  toe: 0.099
  denoising: 0.3
  sharpening: 0.6

structured_light:
  # One user's calibration of an Astra Mini (ORB_SLAM2's issue 556), with the centre moved to the
  # middle of the image, because that unit's lay 26 px off it.
  intrinsics: {width: 640, height: 480, fx: 578.46, fy: 571.93, cx: 319.5, cy: 239.5}
  offset: [-0.0249, 0, 0] # m; the same calibration. The side is taken to be the Xtion's
  exposure_ms: 30.0 # as the Xtion's

  projector:
    baseline: 0.075 # m; recalled
    wavelength_nm: 830 # as the Xtion's
    field_deg: [68, 50] # as the Xtion's
    lit_share: 0.11 # as the Xtion's

  imager: # as the Xtion's
    sensitivity: 900
    ambient_sensitivity: 0.015
    blur_px: 0.8
    vignetting: 0.3
    speckle: 0.135
    full_well: 10000
    read_noise: 8.0
    gain_pattern: 0.01
    bits: 10

  correlator:
    cut_off: [0.46, 9.9] # m; as the Xtion's
    subpixel_steps: 8 # as the Xtion's
    min_correlation: 0.6 # estimated: near the Xtion's
    # These two are estimated. A shorter reference and a laxer filter are one way to get what the
    # YCB-M paper describes: a few artefacts at certain depths, at edges and at the left border.
    reference_margin_px: 32
    min_region_px: 8
