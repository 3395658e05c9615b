description: The checks that nearly everyone wants.
policies:
  - crash-looping-pods
  - mutable-image-tags
  - privileged-pods
