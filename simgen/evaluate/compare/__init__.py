"""Which camera suits these parts? See docs/choosing-a-camera.md."""
