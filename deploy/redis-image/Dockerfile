# The official image starts as root, which the restricted Pod Security level refuses unless the Pod names a user.
# OpenShift in turn refuses a Pod that names one. So the user is named here.
FROM redis:7.4-alpine
USER 999:999
