# An instrumented build is not for packaging.
if(NOT TUTTI_SANITIZE)
  foreach(host ${TUTTI_HOSTS})
    tutti_scenarios(packages.py ${host} QUICK tarball ON_FIRST_HOST deb modules linking)
  endforeach()
endif()
