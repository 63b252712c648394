# A camera of your own: simgen render --camera docs/examples/d435.yaml --out DIR
# Each number says where it comes from. "Recalled" means from memory and unverified.
name: d435
description: Intel RealSense D435 at 848×480, active stereo with infrared laser dots
technology: active_stereo

# One unit's colour stream (github.com/realsenseai/librealsense/issues/7300).
intrinsics: {width: 1280, height: 720, fx: 918.61, fy: 915.97, cx: 631.38, cy: 356.67}
depth_unit: 0.001 # m; the default (github.com/realsenseai/librealsense/issues/999)
rated_range: [0.3, 3.0] # m; recalled

imager: # OV2740; all estimated
  blur_px: 0.6
  vignetting: 0.25
  sensitivity: 2.0
  channel_response: [0.6, 1.0, 0.65]
  full_well: 12000
  read_noise: 4.0
  gain_pattern: 0.005
  dark_pattern: 1.5
  bits: 10
exposure: {target: 0.2, min_ms: 0.05, max_ms: 32.0, max_gain: 16} # estimated
colour: {gamma: 2.22, toe: 0.099, denoising: 0.65, sharpening: 0.4} # the D405's, as a stand-in

active_stereo:
  # Another unit's left infrared stream (github.com/realsenseai/librealsense/issues/11511).
  intrinsics: {width: 848, height: 480, fx: 427.26, fy: 427.26, cx: 422.36, cy: 233.81}
  offset: [0.015, 0, 0] # m; the nominal value in realsense-ros's robot description
  projector:
    position: [0.029, 0, 0] # m; recalled
    wavelength_nm: 850 # the manual of FRAMOS's D435e, which is built on the same depth module
    field_deg: [91, 65] # recalled from the datasheet
    cells: [400, 250] # with the share, about 5000 dots (Intel's paper on the D400's projectors)
    lit_share: 0.05
    blur_cells: 0.45 # estimated
    leak: 0.01 # estimated
  imager: # OV9282, with its 3 µm pixels binned to 848×480
    sensitivity: 15000 # electrons per ms from a white wall at 1 m; estimated
    ambient_sensitivity: 3.0 # electrons per ms and lux; estimated. It sees visible light too
    blur_px: 0.6 # estimated
    vignetting: 0.4 # estimated
    speckle: 0.26 # fitted to the noise that Ahn and others (2019) measured on a wall at 1 m
    full_well: 23000 # electrons; 2.3 pixels of the related OV9281, from libcamera's noise figure
    read_noise: 8.0 # electrons; recalled
    gain_pattern: 0.005 # estimated
    bits: 10 # recalled
  exposure: {target: 0.2, min_ms: 0.02, max_ms: 32.0, max_gain: 15.5} # the D405's
  stereo:
    baseline: 0.05 # m; the same robot description
    # The rest are the D405's, which has the same chip.
    disparities: 128
    subpixel_steps: 32
    step_penalty: 6
    jump_penalty: 34
    uniqueness: 42
    left_right_px: 1
    window_px: [21, 15]
    min_correlation: 0.15 # but for this: fitted, so that a plain wall has depth between the dots
