"""The page in headless Chromium. As a package, its tests share one browser and one server."""
