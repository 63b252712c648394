# Each number says where it comes from. "The unit" is N35 number 160606, whose calibration and
# settings are in the test data of github.com/ensenso/ros_driver. "Recalled" means from memory and
# unverified. No figure for this camera's noise was found, so nothing is fitted to one.
name: ensenso
description: Ensenso N35-604-16-BL, industrial active stereo with a blue LED pattern
technology: active_stereo

# The separate colour camera in the YCB-M dataset, as a third party's loader gives it.
intrinsics: {width: 1280, height: 1024, fx: 1139.3444, fy: 1139.3444, cx: 606.5605, cy: 503.4987}
depth_unit: 0.0001 # m; YCB-M's files. The camera itself gives floating-point numbers
rated_range: [0.33, 1.1] # m; the maker's figure
frame_rate: 10 # a second; the YCB-M paper

imager: # all estimated, for an industrial sensor with 5.3 µm pixels
  blur_px: 0.6
  vignetting: 0.25
  sensitivity: 5.0
  channel_response: [0.7, 1.0, 0.65]
  full_well: 10000
  read_noise: 20.0
  gain_pattern: 0.008
  dark_pattern: 5.0
  bits: 10
exposure: {target: 0.2, min_ms: 0.02, max_ms: 32.0, max_gain: 8} # estimated
colour: {gamma: 2.22, toe: 0.099, denoising: 0.3, sharpening: 0.1} # estimated: little processing

active_stereo:
  # The unit's rectified left eye.
  intrinsics: {width: 1280, height: 1024, fx: 1023.31, fy: 1023.31, cx: 495.10, cy: 501.81}
  offset: [-0.05, 0.04, 0] # m; depends on the rig. Estimated, for a colour camera on top, centred
  projector:
    position: [0.0503, 0, 0] # m; midway between the eyes, recalled
    wavelength_nm: 465 # recalled
    field_deg: [70, 56] # estimated, to cover what both eyes see
    cells: [440, 336] # the pattern is not published: this line and the next three are estimated
    lit_share: 0.5
    blur_cells: 0.3
    leak: 0.05
  imager:
    sensitivity: 2500 # electrons per ms from a white wall at 1 m; estimated
    ambient_sensitivity: 0.15 # electrons per ms and lux; estimated behind a blue filter
    blur_px: 0.7 # estimated
    vignetting: 0.3 # estimated
    speckle: 0 # an LED's light is not coherent
    full_well: 10000 # electrons; recalled for the unit's 5.3 µm pixels
    read_noise: 22.0 # electrons; recalled
    gain_pattern: 0.01 # estimated
    bits: 8 # recalled
  exposure: {target: 0.31, min_ms: 0.01, max_ms: 10.0, max_gain: 4} # recalled; 80 of 255
  stereo:
    baseline: 0.10057 # m; the unit
    principal_shift_px: 262.58 # the unit, whose eyes verge by 8.8°
    # The unit searches 160 disparities from −69, which is 0.29 to 0.53 m. These cover the whole
    # rated range instead: 0.30 to 1.11 m.
    first_disparity: -171
    disparities: 256
    subpixel_steps: 16 # recalled
    step_penalty: 5 # the unit's two penalties, though its costs may be on another scale
    jump_penalty: 30
    uniqueness: 24 # estimated; the unit's 10 is on another scale
    left_right_px: 1 # the unit's shadowing threshold
    min_correlation: 0.15 # estimated
    window_px: [7, 7] # estimated
    min_region_px: 150 # the unit's speckle removal
