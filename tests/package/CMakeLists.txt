# An instrumented build is not for packaging.
if(NOT TUTTI_SANITIZE)
  foreach(host ${TUTTI_HOSTS})
    tutti_scenarios(packages.py ${host} ON_FIRST_HOST tarball modules linking SLOW deb)
  endforeach()
endif()
