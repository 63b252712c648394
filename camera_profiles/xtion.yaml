# Each number says where it comes from. "Recalled" means from memory and unverified. "Kinect" is the
# first Kinect, which has the same PrimeSense chip and stands in where the Xtion has no figure.
# The "real frames" are two from the YCB-Video dataset. docs/structured-light.md says what is fitted.
name: xtion
description: ASUS Xtion Pro Live, structured light with a separate colour camera
technology: structured_light

# The colour stream of the YCB-M dataset's unit, as the FFB6D repository gives it.
intrinsics: {width: 640, height: 480, fx: 540.3532, fy: 545.0781, cx: 303.2666, cy: 261.6746}
depth_unit: 0.001 # m; the step between the real frames' values
rated_range: [0.8, 3.5] # m; the maker's figure in the YCB-M paper, which is not a cut-off
frame_rate: 30 # a second; the YCB-M paper

imager: # a 1.3-megapixel sensor, read at half its size; all estimated, as no figures were found
  blur_px: 0.6
  vignetting: 0.2
  sensitivity: 5.0
  channel_response: [0.6, 1.0, 0.65]
  full_well: 12000
  read_noise: 12.0
  gain_pattern: 0.005
  dark_pattern: 3.0
  bits: 10

exposure: # estimated; the longest is one frame at 30 a second
  target: 0.2
  min_ms: 0.05
  max_ms: 33.0
  max_gain: 8.0

colour: # estimated; the curve is BT.709's
  gamma: 2.22
  toe: 0.099
  denoising: 0.3
  sharpening: 0.6

structured_light:
  # The nominal values that public dataset loaders repeat.
  intrinsics: {width: 640, height: 480, fx: 570.34, fy: 570.34, cx: 314.5, cy: 235.5}
  offset: [-0.027, 0, 0] # m; public robot descriptions. YCB-Video's calibration has 26.3 mm
  exposure_ms: 30.0 # estimated: nearly all of a frame

  projector:
    baseline: 0.075 # m; the Kinect's, from the ROS wiki. The real frames' shadows give its side
    wavelength_nm: 830 # recalled
    field_deg: [68, 50] # estimated: a little wider than the imager's
    lit_share: 0.11 # recalled: the Kinect lights one place in nine

  imager:
    sensitivity: 900 # estimated, so that dots on white saturate near 1 m and still match at 8 m
    ambient_sensitivity: 0.015 # estimated, so that sunlight blinds it and a room's light does not
    blur_px: 0.8 # estimated; a sharper lens would take the tracer's noise on metal for its own
    vignetting: 0.3 # estimated
    speckle: 0.135 # fitted to Nguyen's 12 mm of noise at 2.8 m
    full_well: 10000 # estimated
    read_noise: 8.0 # estimated
    gain_pattern: 0.01 # estimated
    bits: 10 # recalled

  correlator:
    cut_off: [0.46, 9.9] # m; the real frames hold values from 0.47 m. The far end is recalled
    subpixel_steps: 8 # reverse-engineered on the Kinect, in the ROS wiki
    reference_margin_px: 64 # estimated
    min_correlation: 0.54 # fitted to the 8% of holes on the objects in the first real frame
    min_region_px: 160 # estimated: two windows, so that a chance match does not survive
