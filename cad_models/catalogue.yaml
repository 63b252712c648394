# The bundled parts. Each is NN_name.step here, made by the function `name` in source/family.py.

- number: 1
  name: weld_neck_flange
  family: flanges
  metal: steel
  finish: turned
  description: DN25 weld-neck pipe flange with a raised face and four bolt holes

- number: 2
  name: square_flange
  family: flanges
  metal: aluminium
  finish: milled
  description: Square bearing housing with a boss and four counterbores

- number: 3
  name: coupling_flange
  family: flanges
  metal: steel
  finish: turned
  description: Six-hole coupling half with a keyed hub

- number: 4
  name: oval_flange
  family: flanges
  metal: zinc
  finish: blasted
  description: Two-bolt oval flange with a boss

- number: 5
  name: vacuum_flange
  family: flanges
  metal: stainless
  finish: polished
  description: KF25 vacuum clamp flange with a weld stub

- number: 6
  name: spur_gear
  family: gears
  metal: steel
  finish: ground
  description: Module 2 spur gear of 36 teeth with a drilled web and a keyway

- number: 7
  name: pinion
  family: gears
  metal: brass
  finish: turned
  description: Module 1.25 pinion of 15 teeth with a hub and a set-screw hole

- number: 8
  name: helical_gear
  family: gears
  metal: steel
  finish: ground
  description: Helical gear of 22 teeth with a keyway

- number: 9
  name: bevel_gear
  family: gears
  metal: steel
  finish: turned
  description: Module 2 mitre gear of 20 teeth with a hub

- number: 10
  name: sprocket
  family: gears
  metal: black_oxide
  finish: turned
  description: Sprocket of 15 teeth for half-inch roller chain

- number: 11
  name: drive_shaft
  family: shafts
  metal: steel
  finish: ground
  description: Stepped shaft with two keyways and a circlip groove

- number: 12
  name: splined_shaft
  family: shafts
  metal: steel
  finish: turned
  description: Shaft with an involute spline of 14 teeth and a keyed end

- number: 13
  name: threaded_axle
  family: shafts
  metal: stainless
  finish: turned
  description: Axle with an M12 end and spanner flats

- number: 14
  name: eccentric_shaft
  family: shafts
  metal: stainless
  finish: ground
  description: Keyed shaft with an eccentric journal

- number: 15
  name: clevis_pin
  family: shafts
  metal: titanium
  finish: turned
  description: Headed 10 mm pin with a split-pin hole

- number: 16
  name: sleeve_bushing
  family: bushings
  metal: copper
  finish: turned
  description: Plain 16 mm sleeve with an oil groove and holes

- number: 17
  name: flanged_bushing
  family: bushings
  metal: brass
  finish: turned
  description: Flanged 20 mm plain bearing

- number: 18
  name: drill_bushing
  family: bushings
  metal: steel
  finish: polished
  description: Headed 8 mm jig bush with a rounded mouth

- number: 19
  name: shaft_collar
  family: bushings
  metal: aluminium
  finish: turned
  description: Split clamping collar for a 16 mm shaft

- number: 20
  name: taper_bushing
  family: bushings
  metal: steel
  finish: blasted
  description: Split taper bush with a flange and a keyway

- number: 21
  name: angle_bracket
  family: brackets
  metal: aluminium
  finish: milled
  description: Equal angle with a slot and two holes

- number: 22
  name: gusset_bracket
  family: brackets
  metal: aluminium
  finish: blasted
  description: Ribbed angle bracket with six holes

- number: 23
  name: clevis_bracket
  family: brackets
  metal: steel
  finish: milled
  description: Two-eared pivot bracket for a 10 mm pin

- number: 24
  name: shaft_support
  family: brackets
  metal: aluminium
  finish: milled
  description: Upright clamp for a 12 mm guide rod

- number: 25
  name: motor_bracket
  family: brackets
  metal: stainless
  finish: ground
  description: Bent sheet bracket for a 42 mm stepper motor

- number: 26
  name: hollow_cube
  family: blocks
  metal: aluminium
  finish: milled
  description: Hollow 40 mm cube with a round window in each face

- number: 27
  name: v_block
  family: blocks
  metal: steel
  finish: ground
  description: Toolmaker's V-block with clamp grooves

- number: 28
  name: manifold_block
  family: blocks
  metal: aluminium
  finish: milled
  description: Four-port manifold with spot faces and a through gallery

- number: 29
  name: t_slot_nut
  family: blocks
  metal: black_oxide
  finish: milled
  description: M12 T-slot nut

- number: 30
  name: step_clamp
  family: blocks
  metal: steel
  finish: milled
  description: Slotted strap clamp with a stepped heel

- number: 31
  name: hex_nipple
  family: fittings
  metal: stainless
  finish: turned
  description: Hexagon nipple with two M16 x 1.5 ends

- number: 32
  name: hose_barb
  family: fittings
  metal: brass
  finish: turned
  description: Barbed tail for 10 mm hose with an M14 x 1.5 stud

- number: 33
  name: pipe_elbow
  family: fittings
  metal: copper
  finish: polished
  description: Right-angle bend with two sockets

- number: 34
  name: tee_fitting
  family: fittings
  metal: brass
  finish: milled
  description: Square-bodied tee with three M12 x 1.5 ends

- number: 35
  name: port_plug
  family: fittings
  metal: zinc
  finish: turned
  description: Collared M18 x 1.5 plug with a hexagon socket

- number: 36
  name: hex_bolt
  family: fasteners
  metal: zinc
  finish: blasted
  description: M12 x 45 hexagon bolt

- number: 37
  name: socket_screw
  family: fasteners
  metal: black_oxide
  finish: turned
  description: M8 x 16 socket-head cap screw

- number: 38
  name: hex_nut
  family: fasteners
  metal: stainless
  finish: polished
  description: M10 hexagon nut

- number: 39
  name: castle_nut
  family: fasteners
  metal: titanium
  finish: turned
  description: M16 castle nut with six slots

- number: 40
  name: thumb_screw
  family: fasteners
  metal: stainless
  finish: turned
  description: M6 thumb screw with a straight knurl

- number: 41
  name: v_pulley
  family: pulleys
  metal: aluminium
  finish: turned
  description: V-belt pulley with a drilled web and a keyed hub

- number: 42
  name: step_pulley
  family: pulleys
  metal: aluminium
  finish: turned
  description: Three-step V-belt pulley with a keyway

- number: 43
  name: timing_pulley
  family: pulleys
  metal: aluminium
  finish: blasted
  description: Flanged timing pulley of 18 teeth at 5 mm pitch

- number: 44
  name: idler_pulley
  family: pulleys
  metal: stainless
  finish: turned
  description: Flanged flat-belt idler with two bearing seats

- number: 45
  name: rope_sheave
  family: pulleys
  metal: stainless
  finish: polished
  description: Dished sheave for 6 mm rope
