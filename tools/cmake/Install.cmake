# What `cmake --install` copies, and the Debian package that `cpack` makes of it.

include(GNUInstallDirs)
install(TARGETS shardfit)
install(DIRECTORY jobs configs DESTINATION ${CMAKE_INSTALL_DATADIR}/shardfit USE_SOURCE_PERMISSIONS)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The program prints these from its table of commands.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT shardfit.1 shardfit.bash DEPENDS shardfit
    COMMAND shardfit --man-page > shardfit.1
    COMMAND shardfit --bash-completion > shardfit.bash)
  add_custom_target(manual ALL DEPENDS shardfit.1 shardfit.bash)
  install(FILES ${PROJECT_BINARY_DIR}/shardfit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/shardfit.bash RENAME shardfit
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The shardfit developers" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "statistics and models of tables too big for one machine")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"One batch job reads HDF5 partitions over MPI ranks and threads, and writes
statistics, exact quantiles, linear models and boosted trees to one HDF5 file.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What the libraries that it links do not show: the launcher, and which build of OpenBLAS.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "mpich, libopenblas0-openmp")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS hdf5-tools)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "slurm-client, bash-completion")
include(CPack)
