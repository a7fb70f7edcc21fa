# The catalogue of kernel messages. docs/kernel-log.md says how to add one.
#
# Every pattern starts at ^ and needs more text than fits in the 15 bytes of a process name.
# A named group says which device the line is about. It counts only when that device is the node's own.
# A line that names no device gives way to a neighbour that names one, because the device may be a pod's.
# Faults that software can cause have no `repeats`: a kernel bug is no reason to replace a machine.
rules:
  # Disks

  - name: disk-medium-error
    description: A disk could not read or write a sector, or reports that it is failing.
    kernelLog:
      - line: '^(?:\w+_req\w+: )?(?:critical medium|protection) error, dev (?<disk>[^\s,]+), sector'
        # A locked self-encrypting drive denies access, and the kernel calls that a medium error.
        unlessAfter: &nvme-denied '^(?<disk>nvme\w+): .* @ LBA .*\(sct 0x2 / sc 0x86\)'
        until: &nvme-status '^(?<disk>nvme\w+): .* @ LBA .*\(sct 0x'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : (?:Medium Error|0x3 )'
      # Bridges answer SMART queries and vendor commands with "Hardware Error". The command is logged last.
      - line:
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : (?:Hardware Error|0x4) \[\w+\](?! +\[descriptor)'
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:Add\. Sense: Internal target failure|ASC=0x44 )'
        unlessThen: &passed-through '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?CDB: (?:ATA command pass|opcode=0x(?:85|a1|[c-f][\da-f]))'
        until: &any-command '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?CDB:'
        wait: 500ms
      - line: '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:Add\. Sense: (?!No additional sense|ATA pass through)|ASC=0x[1-9a-f])'
        after: '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : (?:Hardware Error|0x4) \[\w+\] +\[descriptor'
        unlessThen: *passed-through
        until: [*any-command, &any-sense '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : ']
        wait: 500ms
      - line:
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Add\. Sense: (?:Unrecovered read error|Read retries exhausted|Error too long to correct|Multiple read errors|Peripheral device write fault|Medium format corrupted|Format command failed|Mechanical positioning error|Random positioning error|Track following error|Spindle servo failure|Head select fault|No seek complete|Id CRC or ECC error|Address mark not found|No defect spare|Defect list (?:error|update fail)|Logical unit fail|Diagnostic failure|Data path failure|Power-on or self-test failure|Ram failure)'
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Add\. Sense: (?:Write error|Record not found|Recorded entity not found)(?: - (?:auto reallocation failed|recommend reassignment|recovery failed))?$'
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?ASC=0x11 '
        unlessAfter: '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : (?:Recovered Error|0x1 )'
        until: [*any-sense, *any-command]
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Add\. Sense: (?:Failure prediction threshold exceeded$|[\w ]+ impending failure)'
      - line:
          - '^(?<ata>ata[\d.]+): error: \{[A-Z ]* (?:UNC|IDNF|AMNF) '
          - '^(?:(?<ata>ata[\d.]+): cmd .*\n *)?res (?:[45]1/40:\S+ Emask |[\da-f/:]+ Emask 0x\w+ \(media error\))'
        # Disks refuse TRIM, SMART and log commands with the same bits.
        unlessAfter:
          - '^(?<ata>ata[\d.]+): failed command: (?!READ (?!LOG|NATIVE)|WRITE (?!LOG)|FLUSH)'
          - '^(?<ata>ata[\d.]+): cmd (?:06|2f|47|64|b0|e[cf])/'
        until:
          - '^(?<ata>ata[\d.]+): failed command: '
          - '^(?<ata>ata[\d.]+): cmd (?:2[0459]|3[0459d]|6[01]|c[458a]|e[7a])/'
          - '^(?<ata>ata[\d.]+): EH complete'
      - '^(?<disk>nvme\w+): .* @ LBA \d+, \d+ blocks, .*\(sct 0x2 / sc 0x8[0-4]\)'
      - '^md/raid\d*:\w+: (?<disk>[\w!-]+): unrecoverable I/O read error'
      - '^md/raid:\w+: read error (?:not correctable|NOT corrected!!) \(sector \d+ on (?<disk>[\w!-]+)\)'
      - '^megaraid_sas (?<pci>[\da-f]+:[\da-f:]+\.\d): .*/(?:FATAL|DEAD|CRIT)\) - (?:Unrecoverable medium error|Uncorrectable (?:double )?medium error|Puncturing bad block|Bad block table on .* is full|Double media errors)'
      - '^3w-\w+: (?<device>scsi\d+): AEN: ERROR .*(?:Drive ECC error|Source drive error|Cache synchronization failed)'
      # Before Linux 3.19 the device had a line of its own.
      - line: '^(?:Add\. Sense: Unrecovered read error|Sense Key : Medium Error \[current)'
        unlessAfter: '^(?:sd |sr )[\d:]+(?: \[\w+\])? *$'
      - '^(?<ata>ata[\d.]+): status: \{ DRDY DF '
      - '^megaraid_sas (?<pci>[\da-f]+:[\da-f:]+\.\d): .*\) - Predictive failure: PD'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?ASC=0x5d '
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: replace
    repeats: true

  - name: disk-io-error
    description: A read or write failed after the kernel's retries.
    kernelLog:
      # Healthy disks refuse discards and zeroing, so only reads, writes and flushes count.
      - '^(?:\w+_req\w+: )?(?:I/O|device offline|critical target) error, dev (?!mmcblk\d+(?:rpmb|boot))(?<disk>[^\s,]+), sector \d+(?: op 0x[12]:| flags \w*[12]$)'
      - '^Buffer I/O error on dev(?:ice)? (?!dm-|mmcblk\d+(?:rpmb|boot))(?<disk>[^\s,]+), logical block \d+, lost'
      # Scanners read every disk, also one that is locked, empty or on standby.
      - line:
          - '^(?:\w+_req\w+: )?(?:I/O|device offline|critical target) error, dev (?!mmcblk\d+(?:rpmb|boot))(?<disk>[^\s,]+), sector \d+(?: op 0x0:| flags \w*0$)'
          - '^Buffer I/O error on dev(?:ice)? (?!dm-|md\d|mmcblk\d+(?:rpmb|boot))(?<disk>[^\s,]+), logical block \d+(?:, async|$)'
        unlessAfter:
          - *nvme-denied
          - &not-readable '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Add\. Sense: (?:Access denied|Medium not present|Not ready to ready change|Logical unit not accessible|Logical unit not ready, (?:format|sanitize) in progress)'
          - &protected '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : Data Protect'
          - &aborted '^(?<ata>ata[\d.]+): error: \{ ABRT \}'
        until: &next-failure
          - *nvme-status
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:FAILED|UNKNOWN\S*) Result: hostbyte=(?!DID_OK|0x00)'
          - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Sense Key : (?!Illegal Request)'
          - '^(?<ata>ata[\d.]+): failed command: '
      # Before Linux 5.0 only the command tells a refused discard or zeroing from a failed write.
      - line: '^(?:\w+_req\w+: )?(?:I/O|device offline) error, dev (?!mmcblk\d+(?:rpmb|boot))(?<disk>[^\s,]+), sector \d+$'
        unlessAfter:
          - &discard '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?CDB: (?:Write same|Unmap|opcode=0x(?:41|42|93))'
          - *not-readable
          - *protected
          - *aborted
        until: *next-failure
      # Scanners read snapshots and thin volumes as they go away; a disk below them logs its own error.
      # Old kernels give no verb, but no file's data is at block 0.
      - '^Buffer I/O error on dev(?:ice)? (?<disk>dm-\d+), logical block (?:\d+, lost|[1-9]\d*$)'
      - '^(?:BTRFS: )?lost page write due to I/O error on (?:/dev/)?(?<disk>\S+)'
      - '^bcache: \w+\(\) (?<disk>[\w!-]+): IO error on (?:backing device, unrecoverable|writing )'
      - '^(?<disk>nvme\w+): (?:Read|Write|I/O Cmd)\(0x[12]\) @ LBA .*\(sct (?:0x0 / sc 0x[46]|0x3 / sc 0x71)\)'
      # Majors 7 and 43 are loop and nbd. zram, which refuses writes when memory is short, is among 250 to 254.
      - '^Read-error on swap-device \((?!7:|43:)(?<disk>\d+:\d+):'
      - '^Write-error on swap-device \((?!25[0-4]:|7:|43:)(?<disk>\d+:\d+):'
      - '^zio pool=\S+ vdev=/dev/(?:mapper/)?(?<disk>[a-z][\w-]*) error=(?:5|6|61) type=[12] '
      - '^zio pool=(?<device>\S+) vdev=/dev/disk/(?!by-path/(?:ip|fc)-)\S+ error=(?:5|6|61) type=[12] '
      - '^bcache: \w+\(\) (?:stop \w+: too many IO errors on backing device|error on .*too many IO errors)'
      - line: '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:FAILED |UNKNOWN\S* )?Result: hostbyte=(?:DID_(?:SOFT_ERROR|TIME_OUT|ERROR|PARITY|MEDIUM_ERROR|RESET|ABORT) |0x0[35678b] |\w+ driverbyte=(?:DRIVER_TIMEOUT|0x06))'
        unlessThen: '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?CDB: (?!Read ?\(|Write ?\(|Synchronize Cache|opcode=0x(?:[028a][8a]|35|91)\b)\w'
        until: '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?CDB: (?:Read|Write|Synchronize Cache) ?\('
        wait: 500ms
      - '^(?<disk>mmcblk\d+): error -(?:110|84|5) sending status command, aborting'
      # An array that is stopped, or not yet started, fails the reads of scanners.
      - line: '^Buffer I/O error on dev(?:ice)? (?<disk>md\d\w*), logical block [1-9]\d*(?:, async|$)'
        unlessAfter: '^(?:md: )?(?<disk>md\d+)(?: stopped\.|: detected capacity change from \d+ to 0$)'
        until: '^(?<disk>md\d+): detected capacity change from 0 to'
        within: 24h
      # Virtual disks refuse flushes in these words, and a flush has no segment.
      - '^(?:\w+_req\w+: )?operation not supported error, dev (?<disk>(?:nvme|sd)\w+), sector \d+ op 0x[01]:.* phys_seg [1-9]'
      - '^(?<disk>nvme\w+): (?:Flush|I/O Cmd)\(0x0\) @ LBA .*\(sct (?:0x0 / sc 0x[46]|0x3 / sc 0x71)\)'
      - '^md/raid\d*:\w+: (?<disk>[\w!-]+): rescheduling sector'
      - '^md/raid\d*:(?<disk>\w+): (?:.*redirecting sector \d+ to |unable to read back corrected sectors|read correction write failed)'
      - '^(?<disk>mmcblk\d+): (?:error -110 (?:transferring data|sending (?:stop|read/write) command|requesting status)|timed out sending r/w cmd command|r/w command failed, status)'
      - '^bcachefs \((?<disk>[^\s)]++)[^)]*\): .*(?:(?:read|write) error|error writing journal entry).*: I/O'
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: disk-offline
    description: The kernel gave up on a disk.
    kernelLog:
      - '^(?:sd|scsi) (?<scsi>[\d:]+): (?:\[\w+\] )?rejecting I/O to offline device'
      # These also follow the removal of a disk.
      - line:
          - '^(?:sd|scsi) (?<scsi>[\d:]+): (?:\[\w+\] )?rejecting I/O to dead device'
          - '^sd (?<scsi>[\d:]+): \[\w+\] +(?:Result: hostbyte=DID_(?:BAD_TARGET|NO_CONNECT)|(?:tag#\d+ )?device offline or changed)'
        unlessAfter: '^sd (?<scsi>[\d:]+): \[\w+\] (?:Stopping disk|Synchronizing SCSI cache)'
        within: 1m
      - '^(?:sd|scsi) (?<scsi>[\d:]+): (?:\[\w+\] )?Device offlined - '
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Medium access timeout failure'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:FAILED|UNKNOWN\S*) Result: hostbyte=(?:DID_BAD_TARGET|DID_NO_CONNECT|0x0[14] )'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Add\. Sense: Logical unit (?:not ready, (?:hard reset|power cycle) required|communication (?:failure|time-out)|does not respond to selection)'
      - '^(?<ata>ata[\d.]+): failed to (?:reset|recover) PMP.*, giving up'
      - '^virtio_blk (?<device>virtio\d+): req\.\d+:id \d+ (?:is not a head|out of range)'
      - '^nvme (?:(?<nvme>nvme\d+)|(?<pci>[\da-f:.]+)): Removing after probe failure'
      - '^nvme (?<nvme>nvme\d+): (?:Disabling device after reset failure|failed to set APST feature \(-19\)|Could not set queue count \((?:6|16390)\))'
      - '^nvme (?:(?<nvme>nvme\d+)|(?<pci>[\da-f:.]+)): Device not ready; aborting (?:reset|initiali)'
      - '^nvme (?<nvme>nvme\d+): I/O .*QID \d+ timeout, disable controller'
      - '^(?:nvme|ahci|mpt3sas|mpi3mr|megaraid_sas|smartpqi) (?<pci>[\da-f:.]+): (?:Unable to|can.t) change power state from \w+ to D0.*inaccessible'
      - '^(?:sd|scsi) (?<scsi>[\d:]+): \[sd\w+\] (?:killing request|(?:Read Capacity|READ CAPACITY).* failed: Result: hostbyte=DID_BAD_TARGET)'
      - '^(?<ata>ata[\d.]+): (?:SATA link down \(SStatus|failed to resume link \(SControl) FFFFFFFF'
      - '^(?<ata>ata[\d.]+): exception Emask \w+ SAct \w+ SErr 0xffffffff '
      - '^nvme(?:: probe of| (?=\S+ probe with driver)) ?(?<pci>[\da-f]+:[\da-f:]+\.\d):? (?:probe with driver nvme )?failed with error -(?:4|5|110)$'
      - '^(?<ata>ata[\d.]+): failed to recover link after \d+ tries, disabling'
      - '^nvme (?<nvme>nvme\d+): (?:failure state error detected, request disconnect|Minimum device page size 134217728 too large)'
      - '^(?:nvme|mpt3sas|megaraid_sas) (?<pci>[\da-f]+:[\da-f:]+\.\d): Refused to change power state, currently in D3'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?Add\. Sense: Logical unit (?:not ready, manual intervention required|has not self-configured)'
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: disk-reset
    description: A disk or its controller stopped answering and had to be reset.
    kernelLog:
      - '^nvme (?:(?<nvme>nvme\d+)|(?<pci>[\da-f:.]+)): controller is down; will reset'
      - '^nvme (?:(?<nvme>nvme\d+)|(?<pci>[\da-f:.]+)): Failed status: \w+, reset controller'
      - '^nvme (?:(?<nvme>nvme\d+)|(?<pci>[\da-f:.]+)): I/O .*QID \d+ timeout, reset controller'
      - '^nvme (?<nvme>nvme\d+): (?:resetting controller due to persistent internal error|frozen state error detected, reset controller)'
      - '^nvme (?<nvme>nvme\d+): Identify Controller failed \(-'
      - '^(?<ata>ata[\d.]+): reset failed, giving up'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?timing out command, waited'
      - '^(?:\w+_req\w+: )?timeout error, dev (?<disk>[^\s,]+), sector \d+(?: op 0x[012]:| flags \w*[012]$|$)'
      - '^mega(?:raid_sas|sas)\b(?: (?<pci>[\da-f]+:[\da-f:]+\.\d))?.*(?:FW (?:in FAULT state|detected to be in fault)|forcibly FAULT Firmware|Controller encountered a fatal error|Fatal firmware error|pending commands remain after waiting)'
      - '^(?<device>mpt[23]sas\w*): (?:fault_state|coredump_state)\(0x'
      - '^mpt\w+: (?<device>ioc\d+): (?:\w+ - )?IOC is in FAULT state'
      - '^(?<device>mpi3mr\d+): fault code\(0x'
      - '^aacraid\b(?: (?<pci>[\da-f]+:[\da-f:]+\.\d))?.*(?:Host (?:adapter|bus) reset request\. SCSI hang|Adapter health - -?[1-9]|first asynchronous command timed out|Issuing IOP reset)'
      - '^3w-\w+: (?<device>scsi\d+): .*timed out, resetting card'
      - '^sd (?<scsi>[\d:]+): WARNING: .*Command \(0x\w+\) timed out, resetting card'
      - '^(?<ata>ata[\d.]+): (?:EH pending after \d+ tries|PHY status changed but maxed out on retries), giving up'
      # A disk that is slow to spin up answers the next attempt, which comes 10 s later at most.
      - line: '^(?<ata>ata[\d.]+): (?:COMRESET|SRST|hardreset) failed \(errno=-(?:16|32|5)\)'
        unlessThen: ['^(?<ata>ata[\d.]+): SATA link up', '^(?<ata>ata[\d.]+): configured for ']
        wait: 12s
      - line: '^(?<ata>ata[\d.]+): revalidation failed \(errno=-5\)'
        unlessThen: '^(?<ata>ata[\d.]+): configured for '
        wait: 30s
      - '^(?<disk>mmcblk\d+): recovery failed!$'
      - '^(?<device>mmc\d+): Card stuck (?:being busy|in programming state)'
      - '^(?<device>mmc\d+): tried to (?:HW )?reset card, got error -(?:110|84|5)$'
      - '^nvme (?<nvme>nvme\d+): Reset failure status: -'
      - '^(?<device>mpt[23]sas\w*):? (?:fault info from func|doorbell handshake [\w ]+ failed|\w+: failed due to timeout count)'
      - '^(?:hpsa|smartpqi) (?<pci>[\da-f:.]+): .*(?:reset (?:logical|physical) +failed|: hardware error$|has hardware error)'
      - '^(?:sd|scsi) (?<scsi>\d+:\d+:\d+:\d+): (?:task abort|device reset): FAILED scmd'
      - '^scsi (?<device>target[\d:]+): target reset: FAILED scmd'
      - '^(?<device>mpt[23]sas\w*): (?:\w+: )?(?:message unit reset: FAILED|hard reset: failed|Firmware is halted due to|IOC is in (?:FAULT|COREDUMP))'
      - '^(?<device>mpt[23]sas\w*): (?:_config_request|(?:mpt[23]sas)?_(?:base|scsih)_\w+): timeout'
      - '^mpt\w+: (?<device>ioc\d+): WARNING - (?:Issuing Reset from|Unexpected doorbell active)'
      - '^(?<device>mpi3mr\d+): (?:controller reset is triggered by (?!application|sysfs)|.*soft reset failed)'
      # The driver reports every 5 s, and resets the controller after 180.
      - '^megaraid_sas (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:\[(?:[6-9]\d|1\d\d)\]waiting for \d+ commands to complete|(?:MFI|DCMD|Command)\b.* is timed out|FW state \[\d+\] hasn.t changed in)'
      - '^smartpqi (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:reset of scsi \S+ FAILED|PQI reset failed)'
      - '^(?<device>arcmsr\d*): (?:executing (?:hw )?bus reset|wait .* timeout|.*scsi bus reset.* failed)'
      - '^(?:qla2xxx \[(?<pci>[\da-f]+:[\da-f:]+\.\d)\]|lpfc (?<pci>[\da-f]+:[\da-f:]+\.\d)).*(?:ISP System Error|Adapter Hardware Error|heartbeat failure|RISC paused|HBA Unrecoverable error|Port Down.* Error)'
      - '^(?<device>mmc\d+): (?:cache flush error -110|Card stuck in wrong state|cqhci: timeout for tag|mmc_hs\w+ failed, error -110)'
      - line: '^(?:megaraid_sas|hpsa|smartpqi) (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:.*resetting (?:logical|physical|scsi) |resetting fusion adapter)'
        unlessThen: '^(?:megaraid_sas|hpsa|smartpqi) (?<pci>[\da-f]+:[\da-f:]+\.\d): .*(?:Reset successful|completed successfully|: SUCCESS)'
        wait: 30s
      # A disk that misses one command is reset, and is back within seconds. One that gives an error still answers.
      - line:
          - '^(?<ata>ata[\d.]+): failed command: (?:(?:READ|WRITE) (?:FPDMA|DMA|MULTIPLE|SECTOR)|FLUSH CACHE)'
          - '^(?<ata>ata[\d.]+): cmd (?:2[59]|3[59d]|6[01]|c[8a]|e[7a])/.*\n *res \S+ Emask 0x\w+ \((?:timeout|HSM violation|(?:ATA|host) bus error)\)'
          - '^(?<ata>ata[\d.]+): softreset failed \(1st FIS failed\)'
        unlessThen: '^(?<ata>ata[\d.]+): (?:EH complete|configured for |SATA link (?:up|down)|error: \{ )'
        wait: 30s
    latch: 30m
    taint: taintd.io/disk-fault:NoSchedule
    remedy: none

  - name: disk-refused
    description: A disk refused a command or was switched off, and its earlier lines give no harmless reason.
    kernelLog:
      - line: &refused '^(?:\w+_req\w+: )?critical target error, dev (?<disk>[^\s,]+), sector \d+$'
        unlessAfter: [*discard, *not-readable, *protected]
        until: [*refused, '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?CDB: (?:Write|Synchronize Cache)\(', '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:FAILED )?Result: hostbyte=']
      - line: '^(?<ata>ata\d+\.\d\d): disable(?:d| device)$'
        unlessAfter:
          - '^sd [\d:]+ \[(?<disk>\w+)\] (?:Stopping disk|Synchronizing SCSI cache)'
          - '^(?<ata>ata[\d.]+): .*(?:standby power mode|device ignored|, disabling)'
        until:
          - '^sd [\d:]+ \[(?<disk>\w+)\] Starting disk'
          - '^(?<ata>ata[\d.]+): (?:exception Emask|revalidation failed|reset failed|qc timeout|COMRESET failed)'
        within: 30s
    latch: 30m
    taint: taintd.io/disk-fault:NoSchedule
    remedy: reboot

  - name: disk-controller-dead
    description: A RAID or SAS controller is dead, or does not start.
    kernelLog:
      - '^mega(?:raid_sas|sas)\b(?: (?<pci>[\da-f]+:[\da-f:]+\.\d))?.*(?:[Kk]illing (?:the )?adapter|HBA is killed|Kill HBA is called|Adapter already dead|cannot recover from previous reset failures)'
      - '^mega(?:raid_sas|sas)\b(?: (?<pci>[\da-f]+:[\da-f:]+\.\d))?.*(?:Failed from megasas_init_fw|Init cmd return status FAILED|Failed to transition controller to ready|Failed to init firmware|Multi-bit ECC error|Diag reset adapter never cleared|failed to do reset|Controller in crit error|Hardware critical error)'
      - '^(?<device>mpt[23]sas\w*): (?:\w+ ?: )?(?:SAS host is non-operational|(?:diag|host) reset: FAILED|Running mpt[23]sas_dead_ioc thread|failed going to ready state|port enable: FAILED|WarpDrive Fatal Error)'
      - '^(?<device>mpt[23]sas\w*): (?:mpt[23]sas_base_hard_reset_handler: FAILED|failure at \S+/_scsih_probe\(\))'
      - '^mpt\w+: (?<device>ioc\d+): (?:\w+ - )?(?:Diagnostic reset FAILED|didn.t initialize properly|IOC is non-operational)'
      - '^(?:hpsa|cciss) (?<pci>[\da-f:.]+): (?:.*[Cc]ontroller lockup detected|board not ready, timed out|failed to enter simple mode|Board failed to become ready)'
      - '^smartpqi (?<pci>[\da-f:.]+): (?:controller (?:is )?offline|no heartbeat detected|controller not ready after)'
      - '^aacraid\b(?: (?<pci>[\da-f]+:[\da-f:]+\.\d))?.*(?:Host adapter (?:is )?dead|adapter blinkLED|(?:IOP|SOFT) reset failed|ARC Reset attempt failed)'
      - '^(?<device>(?:AAC|aacraid)\d*): (?:adapter (?:kernel panic.d|monitor panic|self-test failed|kernel failed to start)|Host adapter (?:BLINK LED|dead))'
      - '^ipr (?<pci>[\da-f]+:[\da-f:]+\.\d): IOA taken offline'
      - '^3w-\w+: (?<device>scsi\d+): .*(?:Controller reset failed|Microcontroller not ready|Reset sequence failed|card not responding)'
      - '^hisi_sas\w* \S+ controller reset failed \('
      - '^ahci (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:[Cc]ontroller reset failed \(0x|AHCI controller unavailable)'
      - '^(?<device>mpi3mr\d+): [\s\S]*(?:(?:controller|IOC) (?:is|as) unrecoverable|[Uu]nrecoverable controller|controller faulted due to|controller initialization failed|initializing IOC failed|failed to bring to ready state)'
      - '^megaraid_sas (?<pci>[\da-f]+:[\da-f:]+\.\d): Controller is not operational after'
      - '^hpsa (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:giving up on device|Soft reset appears to have failed|Failed waiting for board to become ready)'
      - '^(?:qla2xxx \[(?<pci>[\da-f]+:[\da-f:]+\.\d)\]|lpfc (?<pci>[\da-f]+:[\da-f:]+\.\d)).*(?:Disabling (?:the )?(?:adapter|board)|board disabled|PCI/Register disconnect|[Tt]aking (?:Port|HBA) offline)'
      - '^(?:megaraid_sas|mpt[23]sas|mpi3mr|hpsa|smartpqi|aacraid|arcmsr)(?:: probe of| (?=\S+ probe with driver)) ?(?<pci>[\da-f]+:[\da-f:]+\.\d):? (?:probe with driver \w+ )?failed with error -(?:5|62|110)$'
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: raid-member-failed
    description: A RAID array lost a member.
    kernelLog:
      - '^md/(?:raid\d*|linear):?\w+: Disk failure on (?<disk>[\w!-]+)(?:, disabling device| detected)'
      - '^raid\d+: Disk failure on (?<disk>[\w!-]+), disabling device'
      - '^md/raid\d*:(?<disk>\w+): (?:Cannot continue operation|Operation continuing on \d|not enough operational)'
      - '^megaraid_sas (?<pci>[\da-f:.]+): .* VD \S+ is now (?:(?:PARTIALLY )?DEGRADED|OFFLINE)'
      - '^megaraid_sas (?<pci>[\da-f]+:[\da-f:]+\.\d): .* - (?:State change on PD .* to FAILED|Rebuild failed on PD|Controller cache pinned for missing)'
      - '^md/raid\d*:(?<disk>\w+): (?:cannot start dirty degraded array|Too many read errors, failing device)'
      - '^md/raid10:\w+: (?<disk>[\w!-]+): (?:[Ff]ailing (?:raid device|drive)|Raid device exceeded read_error threshold)'
      - '^device-mapper: raid1: (?:All replicated volumes dead|All sides of mirror have failed|Primary mirror \(\S+\) failed)'
      - '^3w-\w+: (?<device>scsi\d+): AEN: ERROR .*(?:Degraded unit|Rebuild failed|Unit inoperable)'
      - '^md: (?<disk>md\w+): \w+ array has a missing/failed member'
      # The write failed on a member, which its neighbours name unless the kernel has limited their rate.
      - line: '^md: super_written gets error=-?(?:5|10)\b'
        unlessAfter: '^(?:\w+_req\w+: )?(?:I/O|device offline|critical \w+|timeout|recoverable transport) error, dev \S+ sector'
        unlessThen: '^md/raid\d*:\w+: Disk failure on '
        within: 1m
      - '^md/raid\d*:(?<disk>\w+): (?:failed to run raid set|no operational mirrors|insufficient working devices for recovery)'
      - '^device-mapper: raid1: (?:Mirror read failed|Read failure on mirror device|Unable to read primary mirror during recovery)'
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: replace
    repeats: true

  # Filesystems

  - name: filesystem-shutdown
    description: A filesystem shut down or went read-only after an error.
    kernelLog:
      - '^EXT[234]-fs \((?<disk>[^\s)]+)\): (?:error: r|R)emounting filesystem read-only'
      # The kernel itself asks with flag 2 when a disk vanishes.
      - line: '^Aborting journal on device (?<disk>dm-\d+|[^\s.-]+)'
        unlessAfter: '^EXT4-fs \((?<disk>[^\s)]+)\): shut down requested \([01]\)'
      - '^XFS \((?<disk>[^\s)]+)\): (?!.*xfs_fs_goingdown).*Shutting down filesystem'
      - line: '^XFS \((?<disk>[^\s)]+)\): (?:Filesystem has been shut down|xfs_do_force_shutdown\(0x|xfs_log_force: error -?5 returned|Please un?mount the filesystem and rectify)'
        unlessAfter: '^XFS \((?<disk>[^\s)]+)\): (?:User initiated shutdown|.*xfs_fs_goingdown)'
        until: '^XFS \((?<disk>[^\s)]+)\): (?:Mounting V|Unmounting Filesystem)'
        within: 1h
      - '^Filesystem "?(?<disk>[\w!-]+)"?: .*(?:Shutting down filesystem|xfs_log_force: error 5)'
      - '^BTRFS:? info \(device (?<disk>[^\s:)]++)[^)]*\): forced readonly'
      - '^BTRFS warning \(device (?<disk>[^\s:)]++)[^)]*\): Skipping commit of aborted transaction'
      - '^BTRFS:? error \(device (?<disk>[^\s:)]++)[^)]*\)(?: in \S+ errno=|: Transaction aborted|: .* returned -30$|: [Rr]emounting read-write after error)'
      - '^(?:SPL(?:Error)?: \S+ )?WARNING: Pool \W?(?<device>[^\s'']+)\W? has encountered an uncorrectable I/O failure and has been suspended'
      - '^WARNING: MMP writes to pool \W?(?<device>[^\s'']+).* suspending pool'
      - '^PANIC(?:: (?:zfs: (?:adding existent|removing nonexistent|allocating allocated|freeing free|accessing past|attempting to|freeing \w+ \w+|space map \w+|rt=\S+ \w+ segment)|(?:\S+: )?blkptr at |\w+\(\): bad DVA|\w+: bad DVA)| at \w+\.c:\d+:\w+\(\)$)'
      - '^(?:VERIFY[03]?[A-Z]{0,2}\(.{8,}\) failed(?: \(|$)|SPLError: \d+:\d+:\(\S+\) (?:SPL PANIC|VERIFY|ASSERTION))'
      - '^F2FS-fs \((?<disk>[^\s)]+)\): (?:Remounting filesystem read-only|Stopped filesystem due to reason: [1-9])'
      - '^device-mapper: thin: (?<disk>\d+:\d+): (?:switching pool to (?:fail(?:ure)?|read-only) mode|aborting current metadata transaction|metadata operation .* failed: error|unable to switch pool to write mode until repaired)'
      - '^device-mapper: cache: (?<disk>[\w:-]+): (?:switching cache to fail mode|aborting current metadata transaction)'
      - '^BTRFS error \(device (?<disk>[^\s:)]++)[^)]*\): failed to run delayed ref for logical'
      - '^bcachefs \((?<disk>[^\s)]+)\): .*(?:emergency read.only|fatal error|Unable to continue, halting|inconsistency detected)'
      - line: '^journal commit I/O error$'
        unlessAfter: '^Aborting journal on device '
        within: 24h
      # A stack trace comes between the two.
      - line: '^(?:BTRFS|btrfs): Transaction aborted \(error -\d'
        unlessAfter: &btrfs-error '^BTRFS:? error \(device '
        unlessThen: *btrfs-error
        wait: 5s
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: reboot

  - name: filesystem-damage
    description: A filesystem found corruption or lost a write.
    kernelLog:
      - '^EXT[234]-fs error \(device (?<disk>[^\s)]+)\)'
      # Status 3 and error -28 mean that a thin volume is full.
      - '^EXT4-fs warning \(device (?<disk>[^\s)]+)\): ext4_end_bio:(?:\d+:)? I/O error (?!3 |-28 )'
      - '^EXT4-fs warning \(device (?<disk>[^\s)]+)\): .*: error (?:-5 )?reading directory block'
      - '^EXT4-fs \((?<disk>[^\s)]+)\): \w+: jbd2_start: .*; err -(?:5|30)$'
      - '^EXT[34]-fs \((?<disk>[^\s)]+)\): (?:previous )?I/O error (?:while writing|to) superblock'
      - '^EXT4-fs \((?<disk>[^\s)]+)\): failed to convert unwritten extents .*error -(?:5|30|117)\)'
      - '^EXT4-fs \((?<disk>[^\s)]+)\): Delayed block allocation failed .* with error -?(?:5|30|117)\b'
      - '^JBD2?: (?:Error -?\d+ detected when updating|I/O error (?:detected )?when updating|previous I/O error detected for) journal superblock (?:update )?for (?<disk>dm-\d+|[^\s.-]+)'
      - '^JBD2?: Detected IO errors while flushing file data on (?<disk>dm-\d+|[^\s.-]+)'
      - '^XFS \((?<disk>[^\s)]+)\): Metadata (?:corruption|CRC error) detected'
      - '^XFS \((?<disk>[^\s)]+)\): (?:metadata|log) I/O error(?!.* error -?28\b)'
      - '^XFS \((?<disk>[^\s)]+)\): (?:Corruption .*)?[Uu]nmount and run xfs_repair'
      - '^XFS \((?<disk>[^\s)]+)\): Internal error '
      - '^XFS \((?<disk>[^\s)]+)\): (?:log mount/recovery failed:|.* returned) error -?(?:5|117)\b'
      - '^XFS \((?<disk>[^\s)]+)\): Corruption of in-memory data'
      - '^XFS \((?<disk>[^\s)]+)\): (?:writeback error on sector|Failing async write on buffer)'
      - '^(?<disk>[\w!-]+): writeback error on inode \d+, offset'
      # At mount, "info" repeats the counts of the disk's whole life.
      - '^BTRFS(?: error \(device [^)]+\))?: bdev /dev/(?<disk>[\w!-]+) errs: wr (?!0, rd 0, flush 0, corrupt \d+, gen 0)'
      - '^BTRFS error \(device (?<disk>[^\s:)]++)[^)]*\): (?:bdev (?:/dev/\w+/\S+|\(\w+\)|<missing disk>) errs: wr (?!0, rd 0, flush 0, corrupt \d+, gen 0)|(?:parent transid|level) verify failed|bad tree block start|tree first key mismatch|unable to fixup|error writing primary super block|.* time tree block corruption detected)'
      - '^BTRFS critical \(device (?<disk>[^\s:)]++)[^)]*\): (?!entry offset|unable to add free space|emergency shutdown)'
      - '^BTRFS warning \(device (?<disk>[^\s:)]++)[^)]*\): (?:lost (?:page|super block) write due to IO error|i/o error at logical)'
      - '^BTRFS (?:error |warning )?\(device (?<disk>[^\s:)]++)[^)]*\): (?:failed to read (?:chunk root|tree root|log tree|fs tree|block groups: -(?!12|22))|bad tree block start|tree level mismatch|couldn.t read tree root|bad tree block level|bad fsid on |bad key order|superblock checksum mismatch|.*super ?block corruption detected|unable to find ref byte nr|incorrect extent count|parent transid verify failed|bad extent)'
      - '^(?:BTRFS: |btrfs: )?parent transid verify failed on \d+ wanted'
      - '^EXT4-fs \((?<disk>[^\s)]+)\): (?:group descriptors corrupted|ext4_check_descriptors: |corrupt root inode|.*Directory block failed checksum|get root inode failed)'
      - '^(?:JBD2: journal transaction \d+|\w+_bmap: journal block not found at offset \d+) on (?<disk>dm-\d+|[^\s.-]+)'
      - '^XFS: Internal error \w+.* at line \d+ of file'
      - '^Filesystem "?(?<disk>[\w!-]+)"?: (?:XFS internal error|corrupt d?inode|Corruption of in-memory)'
      - '^XFS \((?<disk>[^\s)]+)\): (?:[Cc]orrupt d?inode \d|Corruption detected|log has mismatched uuid|Log inconsistent|Failed to recover (?:intents|EFIs)|(?:\w+: )?[Bb]ad (?:\w+ )?inode |\w+: detected corrupt|Access to block zero|Free inode 0x\w+ (?:has blocks|not marked)|corrupted root inode|\w+: (?:daddr|Block) .*out of range)'
      - '^(?:F2FS-fs|bcachefs) \((?<disk>[^\s)]+)\): .*(?:run fsck to fix|inconsistent node block|error validating btree node|corrupt btree node)'
      - '^XFS \((?<disk>[^\s)]+)\): First \d+ bytes of corrupted metadata buffer'
      - '^EXT4-fs warning \(device (?<disk>[^\s)]+)\): .*(?:No space for directory leaf checksum|Corrupt directory, running e2fsck)'
      - '^I/O error in filesystem \("(?<disk>[\w!-]+)"\) meta-data dev'
      - line: '^EXT4-fs \((?<disk>[^\s)]+)\): This should not happen!! Data will be lost'
        unlessAfter: '^EXT4-fs \((?<disk>[^\s)]+)\): Delayed block allocation failed .* with error '
      # A mount also fails for its options or features. The line before says so.
      - line: &journal-failed '^EXT4-fs \((?<disk>[^\s)]+)\): error loading journal'
        unlessAfter: '^JBD2?: Unrecognised features on journal'
        until: *journal-failed
      - line: '^XFS \((?<disk>[^\s)]+)\): log mount failed$'
        unlessAfter: '^XFS \((?<disk>[^\s)]+)\): (?:log mount/recovery failed|AIL initialisation failed|[Ll]og (?:sector )?size )'
      - line: '^JBD2: (?:Invalid checksum recovering |IO error -?\d+ recovering |(?:journal )?recovery failed$)'
        unlessThen: *journal-failed
        wait: 30s
      # Whatever the operation was, 5, 74 and 117 mean that the disk failed, a checksum is wrong, or metadata is corrupt.
      - line:
          - '^(?:EXT[34]-fs|XFS|F2FS-fs|BTRFS)(?: error| warning)? \((?:device )?(?<disk>[^\s:)]++)[^)]*\): (?=.*-[157])(?!.*(?:[Dd]iscard|trim|TRIM|zero|SB validate|[Qq]uota|qgroup|scrub|balance|swap| compression )).{4,}[ =(]-(?:5|74|117)\b'
          - '^(?:EXT[34]-fs|XFS|F2FS-fs|BTRFS)(?: error| warning)? \((?:device )?(?<disk>[^\s:)]++)[^)]*\): (?!.*(?:errs: wr|space cache|may be |unknown features|Reset corrupted AGFL|Intentionally|Opts: |: comm )).*\b[Cc]orrupt'
        unlessAfter: '^(?:EXT4-fs|XFS) \((?<disk>[^\s)]+)\): (?:shut down requested \([01]\)|User initiated shutdown|.*xfs_fs_goingdown)'
        within: 1m
      - '^EXT[23]-fs \((?<disk>[^\s)]+)\): error: ext[23]_\w+: '
      - '^EXT4-fs \((?<disk>[^\s)]+)\): (?:VFS: Found ext4 filesystem with invalid superblock checksum|no journal found|Could not load journal inode|can.t read group descriptor)'
      - '^XFS \((?<disk>[^\s)]+)\): (?:Log I/O Error|Metadata I/O Error \(0x1\)|failed to (?:read root inode|locate log tail|find log head)|xlog_\w+: (?:bad|invalid) |log record CRC mismatch|[Bb]ad (?:directory|attribute|btree|magic number 0x))(?!.*goingdown)'
      - '^BTRFS (?:error|warning) \((?:device )?(?<disk>[^\s:)]++)[^)]*\): (?:.* missing \d+ devices, max tolerance|writ\w+ mount is not allowed due to too many missing|unable to find logical|invalid tree nritems|errors while submitting device barriers|\d+ errors while writing supers|dev extent .* doesn.t have|tree block .* owner mismatch)'
      - '^(?:BTRFS|btrfs):? (?:bad tree block start \d|corrupt leaf, \w|unable to fixup \(regular\) error|failed to read (?:tree|chunk) root on|superblock checksum mismatch|i/o error at logical \d)'
      - '^btrfs: bdev /dev/(?<disk>[\w!-]+) errs: wr (?!0, rd 0, flush 0)'
      - '^F2FS-fs \((?<disk>[^\s)]+)\): (?:.*[Ii]nconsistent |(?:access )?invalid blkaddr|sanity_check_\w+: |Failed to get valid F2FS checkpoint|Bitmap was wrongly )'
      - '^bcachefs \((?<disk>[^\s)]++)[^)]*\): .*(?:btree node read error|btree topology error|error reading btree root|journal entries \S+ missing)'
    latch: reboot
    taint: taintd.io/disk-fault:NoSchedule
    remedy: reboot

  - name: filesystem-checksum
    description: btrfs or device-mapper read a block whose checksum is wrong.
    kernelLog:
      - '^BTRFS (?:warning|info) \(device (?<disk>[^\s:)]++)[^)]*\): (?:csum failed|(?:\S+ )?checksum(?:/header)? (?:error at|verify failed)) '
      - '^BTRFS(?: error \(device [^)]+\))?: bdev /dev/(?<disk>[\w!-]+) errs: wr 0, rd 0, flush 0, corrupt \d+, gen 0'
      - '^BTRFS error \(device (?<disk>[^\s:)]++)[^)]*\): bdev /dev/\w+/\S+ errs: wr 0, rd 0, flush 0, corrupt \d+, gen 0'
      - '^device-mapper: verity: (?!7:|43:)(?<disk>\d+:\d+): (?:(?:meta)?data block \d+ is corrupted|reached maximum errors)'
      - '^device-mapper: (?:integrity|crypt): (?:(?<disk>[\w!-]+): )?(?:Checksum failed at sector|INTEGRITY AEAD ERROR)'
      - '^device-mapper: (?:btree spine|block manager|space map \w+|array|thin metadata): .*(?:check failed|csum \d+ != wanted)'
      - '^(?:BTRFS|btrfs):? (?:csum failed ino \d+ |checksum error at logical \d+ on dev /dev/(?<disk>\w+(?=,))?|(?<disk>[\w-]+) checksum verify failed on \d)'
      - '^bcachefs \((?<disk>[^\s)]++)[^)]*\): .*data (?:data )?checksum error'
    latch: 1h
    taint: taintd.io/disk-fault:NoSchedule
    remedy: none

  # Memory and processors
  #
  # A machine check's status has 16 hex digits. The first is a, b, e or f when the error was not corrected,
  # and b or f when reporting was also enabled: the others are what firmware leaves behind at boot. The last
  # four name the unit: 008x to 00fx is the memory controller, and 0134 and 0150 consume poisoned memory.

  - name: memory-uncorrected
    description: Memory had an error that ECC could not correct.
    kernelLog:
      # Before Linux 4.20, Intel's drivers give a real error a count of 0.
      - '^EDAC (?:\w+ )?(?<device>MC\d+): (?:\d+ UE .*(?:\bon |\bpage:0x)|UE (?:page|row|- no info|ERROR_ADDRESS)|FATAL Errors Found)'
      - '^EDAC \w+ (?<device>MC\d+): CPU \d+: Machine Check(?: Event| Exception)?: \w+ Bank \d+: (?:0x)?[abef][\da-f]{15}\b'
      - '^(?:mce: |core: )?\[Hardware Error\]: CPU \d+: Machine Check(?: Exception)?: \w+ Bank \d+: (?:[abef][\da-f]{11}[01][02][89a-f].|[bf][\da-f]{11}[01]1(?:34|50))\b'
      - '^\[Hardware Error\]: (?:CPU:? ?\d+.*)?MC(?:4|1[5-9]|[2-9]\d)_STATUS\[(?=[^\]]*\bUECC\b)[^\]]*\b(?:UE|Deferred)\b'
      - '^\[Hardware Error\]: CPU.*_STATUS\[[\w-]+\|UE\|[^\]]*\bPoison\b'
      - '^(?:\{\d+\})?(?:\[Hardware Error\]:)? +error_type: \d+, (?:multi-bit ECC|scrub uncorrected error)'
      - '^(?:mce: |MCE: )?Uncorrected (?:hardware )?memory error in (?:user-access|page) '
      - '^(?:mce: )?(?:Memory error not recovered|Kernel accessed poison in user space)'
      - '^(?:mce: |core: )?\[Hardware Error\]: Machine check: (?:Data load in unrecoverable area of kernel|Action required: |Uncorrected in kernel)'
      - '^MCE: CPU\d+: machine check \((?:Severe|Fatal)\) +(?:Host |Guest )?UE '
      - '^ *\w+ bad mem addr [\da-fx]+ - [\da-fx]+ reserved'
    latch: reboot
    taint: taintd.io/memory-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: memory-firmware-report
    description: The firmware reported an uncorrected memory error.
    kernelLog:
      - '^\{\d+\}\[Hardware Error\]: +Error \d+, type: (?:fatal|recoverable)\n(?:.*: +fru_.*\n){0,2}.*: +section_type: memory error'
      - line: '^\{\d+\}\[Hardware Error\]: +section_type: memory error'
        after: &uncorrected-section '^\{\d+\}\[Hardware Error\]: +(?:Error \d+, type: (?:fatal|recoverable)|event severity: fatal)$'
        until: &section-ends '^\{\d+\}\[Hardware Error\]: +(?:Error \d+, type: |section.type: )'
    latch: reboot
    taint: taintd.io/memory-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: memory-poisoned
    description: The kernel isolated a page, or killed its user, after a memory error.
    kernelLog:
      - '^(?:Memory failure:|MCE:?) 0x[\da-f]+: (?:recovery action for |.* page recovery: )'
      - '^(?:Memory failure:|MCE:?) (?:0x[\da-f]+: )?(?:Sending SIGBUS to|Killing) .* due to hardware memory corruption'
      - '^(?:Memory failure:|MCE:?) 0x[\da-f]+: (?:already hardware poisoned|forcibly killing|corrupted page was clean|keeping poisoned page|[Ff]ailed to (?:unmap|punch|release|invalidate)|memory outside kernel control|Unknown page state|.* still referenced by \d|thp split failed|non anonymous thp)'
      # The kernel also tries to retire a page as a precaution, after corrected errors.
      - line: '^Memory failure: 0x[\da-f]+: unhandlable page'
        unlessAfter: '^RAS: Soft-offlining pfn: 0x'
    latch: reboot
    taint: taintd.io/memory-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: cpu-machine-check
    description: A processor had an error that it could not correct.
    kernelLog:
      - '^(?:mce: |core: )?\[Hardware Error\]: CPU \d+: Machine Check(?: Exception)?: \w+ Bank \d+: [bf][\da-f]{11}(?![01](?:[02][89a-f]|134|150))[\da-f]{4}\b'
      - '^(?:mce: |core: )?\[Hardware Error\]: Machine check: (?!Data load in unrecoverable|Action required: |Uncorrected in kernel)'
      - '^\[Hardware Error\]: (?!.*MC(?:4|1[5-9]|[2-9]\d)_STATUS.*\bUECC\b|.*\bPoison\b)(?:CPU.*)?MC\d+_STATUS\[[\w-]+\|UE\|'
      - '^\[Hardware Error\]: (?:Error Status: )?(?:System Fatal error|Uncorrected, software \w+ error)'
      - '^(?:mce: )?(?:\[Hardware Error\]: )?(?:CPUs not responding to MCE broadcast|Some CPUs didn.t answer in synchronization)'
      # The record's section says which part failed. Memory and PCIe have rules of their own.
      - line: '^\{\d+\}\[Hardware Error\]: +(?:event severity|Error \d+, type): fatal(?![\s\S]*section_type: (?:PCIe|memory) error)'
        unlessThen: '^\{\d+\}\[Hardware Error\]: +section_type: (?:PCIe|memory) error'
        wait: 500ms
      - '^(?:mce: )?\[Hardware Error\]: CPU \d+: Machine Check Exception: [1-9a-f]\w* Bank \d+:?$'
      - line: '^(?:mce: )?\[Hardware Error\]: RIP (?:!INEXACT! )?[\da-f]{2}:<'
        unlessAfter: '^(?:mce: )?\[Hardware Error\]: CPU \d+: Machine Check'
      - '^EDAC (?<device>DEVICE\d+): UE: '
      - line: '^\{\d+\}\[Hardware Error\]: +section_type: (?:ARM|IA32/X64|general) processor error'
        after: *uncorrected-section
        until: *section-ends
      - '^MCE: CPU\d+: machine check \((?:Severe|Fatal)\) +(?!Guest|(?:Host )?UE |.*Real address).*\[Not recovered\]'
      - '^(?:Severe|Fatal) (?:Machine check|Hypervisor Maintenance) interrupt \[Not recovered\]'
      - '^(?:opal: )?(?:Machine check interrupt (?:is fatal|unrecoverable)|Hardware platform error: Unrecoverable)'
      - '^Fatal hardware error detected\. Check RTAS'
      - '^CPU ?#?\d+: Machine Check Exception: +(?:\w+ Bank \d+: [bf][\da-f]{15}|[\da-f]{16}$)'
    latch: reboot
    taint: taintd.io/cpu-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: cpu-lockup
    description: A processor was stuck in the kernel.
    kernelLog:
      - '^(?:(?:NMI )?watchdog: )?BUG: soft lockup - CPU#\d+ stuck'
      - '^(?:(?:NMI )?watchdog: )?(?:CPU ?\d+: )?Watchdog detected hard LOCKUP'
      - '^(?:watchdog: )?CPU \d+ (?:self-)?detected hard LOCKUP'
      - '^(?:rcu: )?INFO: rcu_\w+ (?:self-detected stall on|detected stalls? on) CPU'
      - '^(?:rcu: )?(?:rcu_\w+ kthread (?:starved|timer wakeup didn.t happen) for \d+ jiffies|All QSes seen, last rcu_|\s*Unless rcu_\w+ kthread gets sufficient)'
      - '^BUG: workqueue lockup - pool'
      - '^(?:watchdog: |Watchdog )CPU[: ]\d+ (?:detected )?Hard LOCKUP'
      - '^BUG: spinlock lockup (?:suspected )?on CPU#\d'
      # Some kernels report an expedited stall after only 20 ms.
      - '^(?:rcu: )?INFO: rcu_\w+ detected (?:stalls on tasks:|expedited stalls on CPUs/tasks: \{[^}]*\} \d{5,} jiffies)'
      - '^rcu: \s*(?:Stack dump where RCU GP kthread last ran|Possible timer handling issue on cpu=|RCU grace-period kthread stack dump)'
      - '^(?:rcu: )?\s*\d+-[.\w!]+: \(\d+ (?:ticks this GP|GPs behind)\) idle='
      - '^(?:smp: )?csd: Continued non-responsive CSD lock'
    latch: 30m
    taint: taintd.io/cpu-fault:NoSchedule
    remedy: reboot

  - name: kernel-crash
    description: The kernel panicked, or went on after an oops.
    kernelLog:
      - '^(?:---\[ end )?Kernel panic(?: - not syncing: |: CPU context corrupt)'
      - '^BUG: (?:[Uu]nable to handle (?:kernel|page fault)|[Kk]ernel NULL pointer dereference|(?:\w+ )?stack guard page was hit)'
      - '^(?:CPU \d+ )?Unable to handle kernel (?:NULL pointer dereference|paging request|.* at virtual address)'
      - '^[Kk]ernel BUG at (?:\S+\.[chS]:\d+$|\S+:\d+!$|\S+ \[verbose debug info)'
      - '^(?:Oops|general protection fault|invalid opcode|divide error|double fault|stack segment|int3|stack guard page|Bad pagetable|Corrupted page table|simd exception|invalid TSS|segment not present|alignment check|overflow|bounds)[^\[]*: [\da-f]{4,} \[#\d+\](?: +[A-Z]| *$)'
      # Codes that end in 406 or c06 are 32-bit Arm's imprecise aborts, which a device's bus raises. They only warn.
      - '^Internal error: (?!: 1?[4c]06 )[^\[]*: [\da-f]+ \[#\d+\]'
      - '^(?:Oops: [^\[]+, sig: \d+|Oops - [\w ()]{10,}) \[#\d+\]'
      - '^Fixing recursive fault but reboot is needed'
      - '^(?:Bad mode in \w+ (?:Abort )?handler detected|Insufficient stack space to handle exception|#PF: supervisor [a-z ]+ in kernel mode|Bad kernel stack pointer \w+ at |Unhandled \S+ el1\w \w+ exception on CPU|(?:traps: )?PANIC: double fault, error_code|Unrecoverable exception \w+ at |Unhandled fault(?:: .*\))? at 0xffff[\da-f]{12})'
      - '^(?:reboot: )?HARDWARE PROTECTION shutdown \('
      - '^SError Interrupt on CPU\d+, code'
      - '^(?:thermal \w+: (?:\S+ )?c|(?:ACPI: )?C)ritical temperature reached'
      - '^kernel tried to execute NX-protected page - '
      - '^note: .{1,15}\[\d+\] exited with (?:preempt_count \d|irqs disabled)'
      - '^(?:general protection fault, (?:probably|maybe) for |KASAN: (?:null-ptr-deref|maybe wild-memory-access) in range|unable to execute userspace code \(SMEP|Unable to handle kernel (?:access to user|write to read-only|read from unreadable|execut\w+ (?:from|of)) )'
    latch: reboot
    taint: taintd.io/cpu-fault:NoSchedule
    remedy: reboot

  - name: kernel-corruption
    description: The kernel found its own memory corrupted, and went on.
    kernelLog:
      - '^BUG: Bad page (?:state|map|cache) in process '
      - '^list_(?:add|del) (?:corruption[.,] |double add: )\S+.{10}'
      - '^BUG \S+ \((?:Not tainted|Tainted)[^)]*\): (?:\w+ )?(?:Redzone|Poison|[Pp]adding) overwritten'
      - '^BUG \S+ \((?:Not tainted|Tainted)[^)]*\): (?:Freepointer corrupt|Freechain corrupt|Object already free)'
      - '^(?:Slab corruption(?: \([^)]+\))?: \S+ start=|pagealloc: (?:memory corruption|single bit error)|Thread overran stack, or stack corrupted|BUG: Bad page \w+: \d+ messages suppressed|usercopy: [Kk]ernel memory \w+ attempt detected)'
      - '^(?:swap_free|swap_dup|swap_info_get|_swap_info_get|get_swap_device): Bad swap (?:file|offset) entry'
      - '^\S+\.c:\d+: bad p[gum4]d [\da-f(]{8}'
      - '^.{1,15}: Corrupted page table at address [\da-f]+$'
      - '^BUG: (?:KASAN: [a-z -]{8,} in |KFENCE: (?:memory corruption|invalid free|[a-z-]+ write) in )'
      - '^(?:\[(?:\w+ )?(?:Redzone|Poison|[Pp]adding) overwritten\] 0x|cache_from_obj: Wrong slab cache|slab error in \w+\(\): cache|slab: double free detected in cache)'
      - '^BUG \S+ \((?:Not tainted|Tainted)[^)]*\): (?:Invalid object pointer|Wrong object count|Attempt to free object)'
    latch: reboot
    taint: taintd.io/cpu-fault:NoSchedule
    remedy: reboot

  # PCI Express

  - name: pcie-fatal
    description: A PCIe link had a fatal error, or a device did not come back from a reset.
    kernelLog:
      - '^[\w-]+ [\da-f:.]+(?:pcie\d+)?: (?:AER: )?(?:Multiple )?Uncorrect(?:ed|able) \(Fatal\) error(?:[a-z :]+ (?<pci>[\da-f]+:[\da-f:]+\.\d))?'
      - '^(?:[\w-]+ )?(?<pci>[\da-f:.]+): (?:AER: )?PCIe Bus Error: severity=Uncorrect(?:ed|able) \(Fatal\)'
      - '^(?:pcieport|dpc) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* DPC:? .*ERR_FATAL'
      - '^[\w-]+ (?<pci>[\da-f:.]+): not ready \d+ms after (?:FLR|bus reset|DPC); giving up'
      - '^NMI: PCI system error \(SERR\)'
      - '^EEH: (?=.*(?:Unable to recover from failure|has been permanently disabled|Unrecoverable slot failure|Permanent failure|dead (?:PHB#\w+|IOC) detected))(?:.*?(?<device>PHB#\w+-PE#\w+))?'
      # A port gives up after a second on a device that was unplugged, and after a minute on one that hangs.
      - '^[\w-]+ (?<pci>[\da-f:.]+): not ready (?:after \d{5,}ms|\d{5,}ms after [\w >-]+); giving up'
    latch: reboot
    taint: taintd.io/pcie-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: pcie-contained
    description: A PCIe port cut off a device after an error, or could not reset it.
    kernelLog:
      - line:
          - '^(?:pcieport|dpc) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* DPC:? (?:containment event|unmasked uncorrectable error detected)(?!.*(?:ERR_FATAL|software trigger))'
          - '^(?:pcieport|dpc) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* DPC:? Data Link Layer Link Active not set'
          - '^(?:pcieport|pciehp) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* (?:pciehp: )?(?:Slot\(\S+\): Power fault$|Power fault on [Ss]lot)'
        unlessAfter: '^(?:pcieport|pciehp) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* (?:pciehp: )?Slot\(\S+\):? (?:Button press: will power off|Powering off due to button press)'
        until: '^(?:pcieport|pciehp) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* (?:pciehp: )?Slot\(\S+\):? (?:Button press: cancel|Button cancel|Link Up|Card present)'
        within: 1m
      - '^[\w-]+ (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:AER: )?(?:subordinate device reset|link reset at upstream device \S+) failed'
      - '^[\w-]+ (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:(?:AER: )?\w+ Port link has been reset \(-\d|Failed to return from FLR)'
      - '^EEH: (?:(?:Frozen|Fenced|Recovering) (?:PE#\w+ on )?(?<device>PHB#[\w#-]+)|(?<device>PHB#\w+) failure detected)'
    latch: 30m
    taint: taintd.io/pcie-fault:NoSchedule
    remedy: reboot

  - name: pcie-unrecovered
    description: A driver could not recover its device after a PCIe error.
    kernelLog:
      # With a driver that has no handler, recovery "fails" after any harmless error.
      - line: &recovery-failed '^[\w-]+ (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:AER: )?[Dd]evice recovery failed'
        # This names the device and the other its port, so no name is captured.
        unlessAfter: '^[\w-]+ [\da-f:.]+ (?:AER: )?can.t recover \(no error_detected callback'
        until: *recovery-failed
    latch: 30m
    taint: taintd.io/pcie-fault:NoSchedule
    remedy: reboot

  - name: pcie-firmware-report
    description: The firmware reported a fatal PCIe error.
    kernelLog:
      - '^\{\d+\}\[Hardware Error\]: +Error \d+, type: fatal\n(?:.*: +fru_.*\n){0,2}.*: +section_type: PCIe error'
      - line: '^\{\d+\}\[Hardware Error\]: +section_type: PCIe error'
        after: '^\{\d+\}\[Hardware Error\]: +(?:Error \d+, type|event severity): fatal$'
        until: *section-ends
    latch: reboot
    taint: taintd.io/pcie-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: iommu-hang
    description: An IOMMU, or a device behind it, stopped answering commands.
    kernelLog:
      - '^AMD-Vi: (?:Completion-Wait loop timed out|Command buffer timeout)'
      - '^(?:(?:\S+ \S+ )?AMD-Vi:|iommu ivhd\d+:) Event logged \[(?:IOTLB_INV_TIMEOUT|ILLEGAL_COMMAND_ERROR|(?:COMMAND|DEV_TAB|PAGE_TAB)_HARDWARE_ERROR)(?: device=(?<pci>[\da-f]+:[\da-f:]+\.\d))?'
      - '^DMAR: VT-d detected Invalidation (?:Time-out|Completion) Error'
      - '^arm-smmu(?:-v3)? (?<device>\S+): (?:CMD_SYNC timeout|CMDQ timeout|TLB sync timed out|device has entered Service Failure Mode)'
    latch: 1h
    taint: taintd.io/pcie-fault:NoSchedule
    remedy: reboot

  # Accelerators

  - name: gpu-xid
    description: An NVIDIA GPU reported an Xid that calls for a reset or a reboot.
    kernelLog:
      - '^NVRM: Xid \((?:PCI:)?(?<pci>[\da-fA-F:.]++)[^)]*\): (?:46|48|54|62|64|74|79|95|110|119|120|136|140|143|151|155|156|158|167|169|171|172|173|175)\b'
      # Bits 20 to 25 of the first word are the subcode. NVIDIA says to ignore 0x26 and 0x28 of Xid 149.
      - '^NVRM: Xid \((?:PCI:)?(?<pci>[\da-fA-F:.]++)[^)]*\): (?:14[4-8]|149(?![^(]*\(0x\w[26ae][68]\w{5} )|150),(?!.* Nonfatal +XC\d.*\().* Fatal +XC\d'
      - '^NVRM: Xid \((?:PCI:)?(?<pci>[\da-fA-F:.]++)[^)]*\): 154,.* to 0x\w+ \([\w ]*(?:Reset|Reboot)[\w ]*\)'
    latch: reboot
    releaseAfter: gpu.awaitsReset == true
    releaseWhen: gpu.healthy == true
    taint: taintd.io/gpu-fault:NoSchedule
    remedy: reset
    remedyFor:
      reboot: ['^NVRM: Xid \([^)]*\): (?:79|151)\b', '^NVRM: Xid \([^)]*\): 154,.* to 0x\w+ \([\w ]*Reboot']
      # The power cable is loose.
      replace: ['^NVRM: Xid \([^)]*\): 54\b']
    repeats: true

  - name: gpu-nvswitch
    description: An NVSwitch reported a fatal SXid.
    kernelLog:
      - '^nvidia-nvswitch\d*: SXid \((?:PCI:)?(?<pci>[\da-fA-F:.]+)\): \d+, (?:Fatal\b|Severity 1 )'
    latch: reboot
    taint: taintd.io/gpu-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: gpu-lost
    description: A GPU fell off the bus, or its driver gave up on it.
    kernelLog:
      - '^NVRM: GPU (?:at )?(?:PCI:)?(?<pci>[\da-fA-F:.]+?):? (?:GPU )?has fallen off the bus'
      - '^NVRM: The NVIDIA GPU (?<pci>[\da-fA-F:.]+)\s[^!]*fallen off the bus'
      # The last line of that record, as dmesg and klogctl give it.
      - '^NVRM: (?:has )?fallen off the bus and is not responding'
      - '^NVRM:? (?!Xid).*GPU lost from the bus \[NV_ERR_GPU_IS_LOST\]'
      - '^(?:nvidia-uvm: .*|uvm encountered )global fatal error .*requiring os reboot'
      - '^(?:nvidia|amdgpu|habanalabs|vfio-pci) (?<pci>[\da-f:.]+): (?:Unable to|can.t) change power state from \w+ to D0.*inaccessible'
      - '^amdgpu (?<pci>[\da-f:.]+): .*device lost from bus'
      - '^amdgpu (?<pci>[\da-f:.]+): .*(?:GPU (?:mode\d |pre asic )?|ASIC |[Mm]ode ?\d )reset(?:\(\d+\))? failed'
      - '^amdgpu (?<pci>[\da-f:.]+): .*GPU reset end with ret = -'
      - '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm:\S+ \[amdgpu\]\] \*ERROR\* )(?:GPU Recovery Failed|ASIC reset failed with)'
      - line: '^amdgpu (?<pci>[\da-f:.]+): .*(?:Fatal error during GPU init|amdgpu_device_ip_init failed)'
        # The firmware package is missing, or the driver is older than the GPU.
        unlessAfter:
          - '^amdgpu (?<pci>[\da-f:.]+): .*(?:Direct firmware load for \S+ failed|[Ff]ailed to (?:load|request) .*firmware|firmware: failed to load)'
          - '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm(?::\S+ \[amdgpu\])?\] .*|amdgpu: .*)(?:early_init of IP block <\w+> failed|sw_init of IP block <\w+> failed -2$|Failed to add \S+ ip block|[Uu]nsupported (?:asic|ip version))'
        within: 2m
      - '^amdgpu (?<pci>[\da-f:.]+): .*amdgpu_device_ip_resume failed'
      - '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm:\S+ \[amdgpu\]\] \*ERROR\* )(?:(?:hw_init|resume) of IP block <\w+>|PSP resume) failed'
      - '^amdgpu (?<pci>[\da-f:.]+): .*ERROR: .*\b[SH]W CTF\b'
      - '^(?:i915|xe) (?<pci>[\da-f:.]+): .*(?:Failed to reset chip|has declared device \S+ as wedged|GT\d: reset failed \()'
      - '^(?:habanalabs (?:(?<pci>[\da-f:.]+)|(?<device>hl\d+))|accel (?<device>accel\d+)): .*(?:is NOT usable|Consecutive (?:FW )?fatal errors|Device heartbeat failed! PCI link is broken)'
      # Status 0xf means that the GPU is lost.
      - '^NVRM:? (?!Xid).*(?:rpcSendMessage|rpcRecvPoll) failed with status 0x0000000f'
    latch: reboot
    releaseAfter: gpu.awaitsReset == true
    releaseWhen: gpu.healthy == true
    taint: taintd.io/gpu-fault:NoSchedule
    remedy: reboot
    repeats: true

  - name: gpu-init-failed
    description: A driver could not start or use a GPU or another accelerator. It says so again at each attempt.
    kernelLog:
      - line: &init-failed '^NVRM: (?:GPU (?<pci>[\da-fA-F:.]+): )?(?:RmInitAdapter|rm_init_adapter(?:\(\d+\))?) failed'
        unlessAfter: '^nvidia (?<pci>[\da-f:.]+): Direct firmware load for nvidia/\S+ failed'
      - '^NVRM:? (?!Xid).*Reset required \[NV_ERR_RESET_REQUIRED\]'
      - '^neuron:\w+: (?<device>nd\d+): reset request \d+ (?:was initiated, but )?failed'
      - line:
          - '^NVRM:? (?!Xid).*(?:unexpected WPR2 already up|GPU is likely in a bad state|Timed out waiting for FSP|Cannot initialize GSP firmware RM|Failed to copy vbios to system memory)'
          - '^NVRM:? (?!Xid).*(?:failed to wait for GFW|Timeout waiting for Falcon to halt|Booter failed with non-zero|Max GSP-RM boot attempts exceeded|GSP-FMC reported an error|FSP boot cmds failed|Cannot attach gpu|osInitNvMapping failed|RmInitNvDevice failed)'
        unlessThen: *init-failed
        wait: 5s
      # Status 0xf means that the GPU is lost, and 0x62 that it needs a reset.
      - line:
          - '^NVRM:? (?!Xid).*(?:\* GSP (?:RPC )?Timeout \*|rpcRecvPoll timedout for fn|A GPU crash dump has been created|GspRm\w+ failed: .*; status=0x000000(?:0f|62))'
          - '^NVRM:? (?!Xid).*(?:GPU is probably locked|GPU marked for reset|NV_ERR_GPU_IN_FULLCHIP_RESET|NV_ERR_ECC_ERROR|API_GPU_ATTACHED_SANITY_CHECK failed|Possible bad register read: .*regvalue: 0xffffffff)'
          - '^nvidia-modeset: ERROR: GPU:\d+: (?:Error while waiting for GPU progress|Idling display engine timed out)'
          - '^nvidia-modeset: ERROR: GPU:\d+: Failed to query display engine channel state: \S+:0x000000(?:0f|62)'
        unlessAfter: &any-xid '^NVRM: Xid \('
        unlessThen: *any-xid
        within: 24h
      - '^NVRM: GPU (?<pci>[\da-fA-F:.]+): GPU does not have the necessary power cables connected'
      - '^NVRM: Xid \((?:PCI:)?(?<pci>[\da-fA-F:.]++)[^)]*\): 154,.* to 0x\w+ \(Drain P2P\)'
      - '^(?:habanalabs (?:(?<pci>[\da-f:.]+)|(?<device>hl\d+))|accel (?<device>accel\d+)): (?:Device heartbeat failed(?!.*link is broken)|Failed to communicate with Device CPU|failed to initialize (?:the H/W|CPU H/W queues))'
      - line: '^amdgpu(?: (?<pci>[\da-f:.]+))?: .*(?:(?:cp|MES) might be in (?:an )?unrecoverable state|failed to remove hardware queue from MES)'
        unlessThen: &reset-worked '^(?:amdgpu|radeon) (?<pci>[\da-f:.]+): .*(?:GPU reset(?:\(\d+\))? succe(?:eded|ssed)|Ring \S+ reset succe|but soft recovered|but recovered through reset)'
        wait: 30s
      - line: '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm:\S+ \[amdgpu\]\] \*ERROR\* )(?:asic atom init failed|atombios stuck (?:in loop|executing)|PSP (?:load (?:kdb|sos|sys ?drv|spl|tmr)|create ring) failed|SMU: response:0xFFFFFFFF|SMC engine is not correctly up|ring (?:gfx|comp|sdma)\S* test failed)'
        unlessThen: *reset-worked
        wait: 30s
      - '^amdgpu(?:: probe of| (?=\S+ probe with driver)) ?(?<pci>[\da-f]+:[\da-f:]+\.\d):? (?:probe with driver amdgpu )?failed with error -(?:62|110)$'
      # A job can hang a GPU that is sound. The driver then resets a queue, or the whole GPU. From Linux 6.12 it
      # dumps its state first, and may say no more unless the reset fails.
      - line: '^(?:amdgpu (?<pci>[\da-f:.]+): |amdgpu: |\[drm:(?:amdgpu|psp|gfx|gmc|sdma|mes|smu|[uv][vc][den]|jpeg)\S*(?: \[amdgpu\])?\] ).*ring \S+ timeout, (?:last )?signaled seq'
        unlessAfter: '^amdgpu (?<pci>[\da-f:.]+): .*Dumping IP State'
        unlessThen: *reset-worked
        wait: 30s
      - line:
          - '^(?:amdgpu (?<pci>[\da-f:.]+): |amdgpu: |\[drm:(?:amdgpu|psp|gfx|gmc|sdma|mes|smu|[uv][vc][den]|jpeg)\S*(?: \[amdgpu\])?\] ).*(?:ring kiq\S* test failed|KCQ enable failed|IB test failed on |ib ring test failed|Ring \S+ reset fail|not responding, giving up)'
          - '^(?:amdgpu (?<pci>[\da-f:.]+): |amdgpu: |\[drm:(?:amdgpu|psp|gfx|gmc|sdma|mes|smu|[uv][vc][den]|jpeg)\S*(?: \[amdgpu\])?\] ).*(?:MES\S* failed to respon\w+ (?:to )?msg|qcm fence wait loop timeout|[Qq]ueue preemption (?:time out|failed)|failed to write reg \w+ wait reg|Timeout waiting for VM flush|timeout waiting for kiq fence|ucode autoload timeout|PSP firmware loading failed|gpu post error|not done with your previous command)'
          - '^(?:amdgpu (?<pci>[\da-f:.]+): |amdgpu: |\[drm\] ).*(?:IP block:\w+ is hung!|failed to send (?:pre )?message \w+ ret is 65535)'
          - '^radeon (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:GPU lockup \(|ring \d+ stalled for more than \d{5})'
        unlessThen: *reset-worked
        wait: 30s
      - '^(?:i915|xe) (?<pci>[\da-f]+:[\da-f:]+\.\d): .*(?:GPU recovery timed out|Failed to reset GuC|Failed to initialise HW following reset|dead GuC)'
      - line: '^(?:i915|xe) (?<pci>[\da-f]+:[\da-f:]+\.\d): .*Failed to initialize GPU, declaring it wedged'
        unlessAfter: '^(?:i915|xe) (?<pci>[\da-f]+:[\da-f:]+\.\d): .*(?:[Ff]irmware|enable_guc|IOV)'
        within: 2m
    latch: 30m
    taint: taintd.io/gpu-fault:NoSchedule
    remedy: reboot
    remedyFor:
      none: ['\(Drain P2P\)$']
      reset: ['NV_ERR_RESET_REQUIRED|status=0x00000062|GSP (?:RPC )?Timeout|rpcRecvPoll timedout|marked for reset']
      replace: ['necessary power cables']

  - name: gpu-uncorrected
    description: An AMD GPU or an AWS Neuron device had an error that it could not correct.
    kernelLog:
      - '^amdgpu (?<pci>[\da-f:.]+): .*\b[1-9]\d* (?:new )?uncorrectable hardware errors detected'
      - '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm\] )(?:uncorrectable hardware error ?\(|\w+ VCPU state may lost due to RAS )ERREVENT'
      - '^amdgpu (?<pci>[\da-f:.]+): .*(?:Uncorrectable error detected in UMC|GPU reset for \w+ RAS poison consumption)'
      - '^amdgpu (?<pci>[\da-f:.]+): .*(?:RAS records:\d+ exceed|Saved bad pages \d+ reaches) threshold'
      # The runtime writes this line through the driver, which adds no prefix.
      - '^(?:neuron\d*:.*?|\[?\d[\w:.+ -]*\]? )?NEURON_HW_ERR=(?:\w+_UNCORRECTABLE_ERROR|DMA_ERROR)\b'
      - '^amdgpu (?<pci>[\da-f:.]+): .*(?:poison is consumed by client)'
      - '^(?:amdgpu (?<pci>[\da-f:.]+): |amdgpu: |\[drm:(?:amdgpu|psp|gfx|gmc|sdma|mes|smu|[uv][vc][den]|jpeg)\S*(?: \[amdgpu\])?\] ).*(?:This GPU is in BAD status|CP EDC/ECC error detected)'
    latch: reboot
    taint: taintd.io/gpu-fault:NoSchedule
    remedy: reset
    remedyFor:
      reboot: ['NEURON_HW_ERR=']
      replace: ['(?:exceed|reaches) threshold|in BAD status']
    repeats: true

  # Network adapters

  - name: nic-hang
    description: A network adapter stopped sending and had to be reset.
    kernelLog:
      # A pod's eth0 shares its name with the node's, so virtual and USB links are told by their driver.
      # A CAN link times out whenever nothing else on its bus answers.
      - '^NETDEV WATCHDOG: (?!can\d)(?<link>\S+) \((?!\)|veth|tun|vif|cdc_|rndis|ipheth|qmi_wwan)[^)]*\): transmit (?:queue \d+ )?timed out'
      - '^(?!veth|tun|vif|cdc_|rndis|ipheth|qmi_wwan)[\w-]+ (?:(?<pci>[\da-f]+:[\da-f:]+\.\d)|\S+) (?!can\d)(?<link>\S+): NETDEV WATCHDOG: CPU: \d+: transmit queue \d+ timed out'
      - '^(?:\w+: )?\w+ (?<pci>[\da-f:.]+)(?::? \S+)?: Detected (?:Tx|Hardware) Unit Hang'
      - '^e1000e?: (?<link>\S+): (?:\w+: )?Detected (?:Tx|Hardware) Unit Hang'
      - '^\w+ (?<pci>[\da-f:.]+)(?::? \S+)?: (?:tx hang(?: \d+ detected on queue|$)|[Ii]nitiating reset due to tx timeout|TX driver issue detected, PF reset issued|VSI_seid \d+, Hung TX queue)'
      # e1000e also resets when the link drops with packets queued.
      - line: '^e1000e (?<pci>[\da-f:.]+)(?::? \S+)?: Reset adapter unexpectedly'
        unlessAfter: '^e1000e(?: (?<pci>[\da-f:.]+))?.* NIC Link is Down'
      - '^(?:i40e|ice) (?<pci>[\da-f:.]+)(?: \S+)?: tx_timeout(?:: VSI_| recovery level)'
      - '^\w+ (?<pci>[\da-f:.]+)(?::? \S+)?: (?:TX timeout (?:detected|on queue)|transmit timed out, resetting|Detected Tx timeout|Tx Timeout triggered|tx_timeout count: \d+, queue|<--- start FTQ dump|TX stuck with port_enabled)'
      - '^(?:mlx4_en:|virtio_net virtio\d+) (?<link>\S+): TX timeout on queue'
      - '^bnx2x: \[[^(]+\((?<link>[^)]+)\)\]Indicating link is down due to Tx-timeout'
      - '^(?:r8152 \S+ |(?=ib\S+ transmit))(?<link>\S+): (?:Tx timeout$|transmit timeout: latency \d)'
      - '^\[qede_tx_timeout:\d+\((?<link>[^)]+)\)\]'
      - '^ena (?<pci>[\da-f:.]+)(?: \S+)?: (?:Keep alive watchdog timeout|The number of lost tx completions is above the threshold|ENA admin queue is not in running state|Trigger reset is on)'
      - '^ena (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Lost TX completions are above the threshold|Potential MSIX issue on [RT]x side)'
      - '^gve (?<pci>[\da-f:.]+)(?::? \S+)?: (?:AQ commands timed out|Timeout on tx queue)'
      - '^(?:qlcnic|netxen_nic|hinic|ionic|nfp|alx|atlantic|sky2|enic) (?<pci>[\da-f:.]+)(?::? \S+)?: (?:[Tt][Xx] (?:watchdog )?timeout|transmit timeout)'
      - '^tg3 (?<pci>[\da-f:.]+)(?::? \S+)?: DMA Status error\. +Resetting chip'
      # Each driver has its own words for a transmit time-out. The link's name tells that it is a wired one.
      - '^(?!veth|tun|vif|cdc_|rndis|ipheth|qmi_wwan)[\w-]++(?: (?<pci>[\da-f]+:[\da-f:]+\.\d)| \S+)?:? (?<link>(?:e[mnt]|ib|p\d|[lw]an)[\w.-]*): (?:[Tt]ransmit time(?:d )?out|[Tt][Xx] [Tt]imeout|[Tt][Xx] timed out|[Tt][Xx] (?:queue \d+ )?hang|[Tt][Xx] (?:queue \d+ )?hung|(?:TX )?[Ww]atchdog timeout|hung mac)\b'
      - '^(?:r81\d\d: )?(?<link>e[mnt][\w.-]+): (?:[Tt]ransmit time(?:d )?out|[Tt]x timeout)[, ] ?(?:reset|status|tx_status)'
      - '^ena (?<pci>[\da-f]+:[\da-f:]+\.\d)(?::? \S+)?: .*(?:Reset the device$|Invalid req_id|[Rr]esetting the device|Missing [Tt][Xx] completion.*threshold)'
    latch: 15m
    taint: taintd.io/network-fault:NoSchedule
    remedy: none

  - name: nic-firmware
    description: A network adapter's firmware crashed or stopped answering. Drivers often recover.
    kernelLog:
      - line:
          - '^mlx5_core (?<pci>[\da-f:.]+): (?:\S+ ?\d+\): )?(?:Fatal error \d+ detected|handling bad device here|PCI slot is unavailable|device.s health compromised|Health issue observed, (?!High temp).*severity\([0-3]\))'
          - '^mlx5_core (?<pci>[\da-f:.]+): .*(?:timeout\. Will cause a leak of a command resource|No done completion|NIC IFC still \d|starting health recovery flow|Driver is in error state|PCI channel offline, stop waiting)'
          - '^mlx4_(?:core|en) (?<pci>[\da-f:.]+): Internal error (?:mark was )?detected'
        # Hyper-V takes a guest's virtual function away for maintenance, and traffic moves to the synthetic link.
        unlessAfter: '^hv_netvsc .*: (?:VF unregistering|Data path switched from VF)'
        until: '^hv_netvsc .*: Data path switched to VF'
        within: 2m
      - '^bnxt_en (?<pci>[\da-f:.]+)(?: [^:]+)?: (?:Detected firmware fatal condition|Fatal firmware reset event|Firmware fatal reset event|Firmware not responding)'
      - '^bnx2x: \[[^(]+\((?<link>[^)]+)\)\](?:FATAL |MC assert!|driver assert|MFW seems hanged|begin crash dump|FW failed to respond|storm stats were not updated|timeout waiting for queue)'
      - '^ionic (?<pci>[\da-f:.]+): FW heartbeat stalled'
      - '^(?:i40e|iavf|ice) (?<pci>[\da-f:.]+): (?:(?:PF |Initial pf_)reset failed|Reset never finished|eeprom check failed)'
      - '^ixgbe (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Received (?:unrecoverable )?ECC Err|Warning firmware error detected FWSM: 0x(?!0{8}))'
      - '^\[qed_\w+:\d+\([^)]*\)\].*(?:Fatal attention|Ramrod is stuck)'
      - line: '^mlx5_core (?<pci>[\da-f:.]+): (?:\S+ ?\d+\): )?synd 0x\w+: (?!High temp)'
        unlessAfter: '^mlx5_core (?<pci>[\da-f:.]+): .*Health issue observed, .*severity\([4-7]\)'
        until: '^mlx5_core (?<pci>[\da-f:.]+): .*Health issue observed, '
      - '^mlx5_core (?<pci>[\da-f:.]+): .*(?:mlx5_(?:load|init)_one failed with error code -(?!12\b|517\b)|firmware fatal error)'
      - '^mlx4_core (?<pci>[\da-f:.]+): (?:command 0x\w+ timed out|device is going to be reset)'
      - '^bnxt_en (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Chip temperature has gone above the (?:fatal|critical)|Firmware exception detected|Abandoning msg .* due to firmware status|hwrm_ring_free .*failed\. rc:fffffff0|nic open fail \(rc: fffffff0|.*FW STALL Detected)'
      - '^(?:qlcnic|netxen_nic)\b(?: (?<pci>[\da-f]+:[\da-f:]+\.\d))?.*[Ff]irmware hang detected'
      - '^(?:i40e|ice) (?<pci>[\da-f:.]+)(?::? \S+)?: (?:HMC [Ee]rror|ECC [Ee]rror|ice_init_hw failed: -(?:5|110)|.*Critical Error detected|Reset failed|Failed to rebuild PF VSI|.*unrecoverable device error)'
      - '^be2net (?<pci>[\da-f:.]+)(?::? \S+)?: (?:FW not responding|Error detected in the (?:card|adapter)|UE (?:LOW|HIGH): )'
      - '^cxgb4 (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Firmware reports adapter error|.* uncorrectable ECC data error)'
      - '^(?:ena|efa)(?: (?<pci>[\da-f:.]+)(?::? \S+)?)?: (?:Wait for completion \(polling\) timeout|The ena device didn.t send a completion for the admin cmd|Reg read(?:32)? timeout occurred|[Rr]eading reg failed for timeout|Can ?not reset device)'
      - '^(?:LiquidIO|liquidio) (?<pci>[\da-f:.]+)(?::? \S+)?: .*Octeon core \d+ crashed'
      # The driver could not talk to the adapter. Other codes are for memory, options and unsupported modules.
      - line:
          - '^(?:mlx[45]_core|i40e|ice|ixgbe|ig[bc]|e1000e|bnxt_en|bnx2x|tg3|qede|ena|gve|sfc|atlantic|r8169|cxgb4|be2net): probe of (?<pci>[\da-f]+:[\da-f:]+\.\d) failed with error -(?:3|5|13|62|110)$'
          - '^(?:mlx[45]_core|i40e|ice|ixgbe|ig[bc]|e1000e|bnxt_en|bnx2x|tg3|qede|ena|gve|sfc|atlantic|r8169|cxgb4|be2net) (?<pci>[\da-f]+:[\da-f:]+\.\d): probe with driver \w+ failed with error -(?:3|5|13|62|110)$'
          - '^mlx5_core(?:: probe of| (?=\S+ probe with driver)) ?(?<pci>[\da-f]+:[\da-f:]+\.\d):? (?:probe with driver mlx5_core )?failed with error -(?:16|22)$'
        unlessAfter: '^\w+ (?<pci>[\da-f]+:[\da-f:]+\.\d):? .*(?:unsupported SFP|Direct firmware load for \S+ failed|Virtual Function|PF still in reset|Failed to initialize slave)'
      - '^(?:ig[bc]|ixgbe) (?<pci>[\da-f:.]+)(?::? \S+)?: Hardware Error(?:$|: -)'
      - '^(?:bnx2x|tg3|r8169) (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Parity errors detected in blocks|tg3_abort_hw timed out.*=ffffffff|PCI read failed)'
      - '^vmxnet3 (?<pci>[\da-f:.]+)(?::? \S+)?: (?:\S+ )?[rt]q\[\d+\] error 0x'
      # The adapter did not answer a command.
      - '^(?:i40e|ice|iavf|idpf) (?<pci>[\da-f]+:[\da-f:]+\.\d)(?::? \S+)?: .*(?:ERR_ADMIN_QUEUE_TIMEOUT|ERR_ADMIN_QUEUE_CRITICAL_ERROR|ERR_AQ_TIMEOUT|ERR_AQ_FW_CRITICAL|PF reset polling failed|pf_reset failed|Admin queue command never completed|Transaction timed-out)'
      - '^bnxt_en (?<pci>[\da-f]+:[\da-f:]+\.\d)(?::? \S+)?(?: \(\w+\))*: (?:Error \(timeout: \d+\) msg|Resp cmpl intr err msg|hwrm_ring_(?:free|alloc) .*failed\. rc:ffffff|Firmware not responding|bnxt_open\(\) failed during FW reset)'
      - '^(?:\[?qed\w*|bnx2x?)\b.*(?:MFW failed to respond|Failed to reset MCP|fw sync timeout|Chip reset did not complete|FW assertion|Chip not responding)'
      - '^(?:cxgb4|sfc|nfp|ionic|enic|hinic|hns3|be2net|qlcnic|atlantic) (?<pci>[\da-f]+:[\da-f:]+\.\d)(?::? \S+)?: .*(?:command \S+ in mailbox \d+ timed out|MC command 0x\w+ inlen \d+ mode \d timed out|Reconfig timeout|DEVCMD .* timeout|devcmd \d+ timed out|POST timeout|parity error|peg halt|Boot code hanged)'
      - '^(?:ib_mthca|mlx4_core|mlx5_core) (?<pci>[\da-f]+:[\da-f:]+\.\d): .*(?:Catastrophic error detected|cmd_pending failed|[Ee]nable.hca failed|PCI reads fail after reset|mlx5_pci_err_detected)'
      - '^atlantic: Boot code hanged'
      - '^ixgbe (?<pci>[\da-f]+:[\da-f:]+\.\d): HW Init failed: -(?:1|2|12|15|5|110)$'
      - '^r8169 (?<pci>[\da-f]+:[\da-f:]+\.\d)(?::? \S+)?: rtl_(?:chipcmd|ephyar|eriar|ocp_gphy|phyar)_cond == 1 '
      - '^\S+ \S+ (?<link>e[mnt][\w.-]*): (?:Failed to reset the dma|\w+: DMA engine initialization failed|failed to reset NIC)'
    latch: 1h
    releaseAfter: increase(devlink.recoveries, 1m) > 0
    releaseWhen: devlink.failed == false
    taint: taintd.io/network-fault:NoSchedule
    remedy: reset

  - name: nic-dead
    description: A network adapter fell off the bus, or its driver gave up on it.
    kernelLog:
      - '^ig[bc] (?<pci>[\da-f:.]+)(?: [^:]+)?: PCIe link lost'
      - '^ig[bc]: Failed to read reg 0x[\da-f]+!'
      - '^ixgbe (?<pci>[\da-f:.]+)(?::? \S+)?: Adapter removed'
      - '^\w+ (?<pci>[\da-f:.]+)(?::? \S+)?: (?:The n|N)etwork adapter (?:was|has been) stopped because it (?:has )?over ?heated'
      - '^(?:e1000e|igb|igc|ixgbe) (?<pci>[\da-f:.]+): The (?:NVM|EEPROM) Checksum Is Not Valid'
      - '^(?:i40e|ice|ixgbe) (?<pci>[\da-f:.]+)(?: \S+)?: (?:Firmware recovery mode detected|Entering recovery mode|Rebuild failed, unload and reload|tx_timeout recovery unsuccessful|\w+ failed, device is unrecoverable)'
      - '^mlx5_core (?<pci>[\da-f:.]+): .*health recovery (?:flow aborted|failed)'
      - '^bnxt_en (?<pci>[\da-f:.]+)(?: [^:]+)?: (?:Firmware reset aborted|PCI config space inaccessible after FLR|Failed to reinitialize after aborted firmware reset)'
      - '^(?:bnx2x|\[?qede)(?: (?<pci>[\da-f]+:[\da-f:]+\.\d)|[^(]*\((?<link>[^)]+)\)\])?.*Recovery (?:handling )?(?:has )?failed\. Power cycle (?:is )?needed'
      - '^ena (?<pci>[\da-f:.]+)(?: \S+)?: (?:Reset attempt failed|Device reset failed)'
      - '^gve (?<pci>[\da-f:.]+)(?: \S+)?: Reset failed! '
      - '^Unrecoverable platform error!$'
      - '^be2net (?<pci>[\da-f:.]+): (?:Unrecoverable (?:HW e|E)rror detected|Adapter recovery failed)'
      - '^cxgb4 (?<pci>[\da-f:.]+): encountered fatal error, adapter stopped'
      - '^(?:mlx[45]_core|i40e|ice|ixgbe|ig[bc]|e1000e|bnxt_en|bnx2x|tg3|qede|ena|sfc|atlantic|r8169|cxgb4|be2net) (?<pci>[\da-f:.]+): (?:Unable to|can.t) change power state from \w+ to D0.*inaccessible'
      - '^mlx5_core (?<pci>[\da-f:.]+): .*Firmware over \d+ MS in (?:pre-)?initializing state, aborting'
      - '^mlx4_core (?<pci>[\da-f:.]+): (?:Failed to reset HCA|Fail to reset HCA)'
      - '^ixgbe (?<pci>[\da-f:.]+)(?::? \S+)?: Fan has stopped, replace the adapter'
      - '^be2net (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Please reboot server to recover|Reset failed \.\. Reboot server)'
      - '^qlcnic (?<pci>[\da-f:.]+)(?::? \S+)?: .*(?:Reboot will be required to recover|Adapter (?:initialization|reset) failed|[Rr]eplace the adapter)'
      - '^hfi1 (?<pci>[\da-f:.]+): .*Aborted freeze recovery\. Please REBOOT'
      - '^hns3 (?<pci>[\da-f:.]+)(?::? \S+)?: Reset fail!$'
      - '^sfc (?<pci>[\da-f:.]+)(?::? \S+)?: (?:failed to reset hardware|has been disabled$|SYSTEM ERROR)'
      - '^(?:hinic|enic) (?<pci>[\da-f:.]+)(?::? \S+)?: (?:vNIC (?:hang|soft) reset failed|Fatal error in devcmd2)'
      - '^virtio_net virtio\d+(?: (?<link>\S+))?: (?:in|out)put\.\d+:id \d+ (?:is not a head|out of range)'
      - '^(?:mlx[45]_core|i40e|ice|ixgbe|bnxt_en|bnx2x|qede) (?<pci>[\da-f]+:[\da-f:]+\.\d): Refused to change power state, currently in D3'
      - '^qlcnic (?<pci>[\da-f]+:[\da-f:]+\.\d)(?::? \S+)?: .*Device has been halted'
    latch: reboot
    taint: taintd.io/network-fault:NoSchedule
    remedy: reboot
    remedyFor:
      replace: ['Checksum Is Not Valid|[Rr]eplace the adapter']
    repeats: true

  # Warnings. Rules can count them, so each matches one line of an incident.

  - name: oom-kill
    description: The kernel killed a process for lack of memory, in a cgroup or on the node.
    kernelLog:
      - '^(?:(?:Memory cgroup out|Out) of memory[^:]*: )?Killed process \d+'
    taint: none

  - name: hung-task
    description: A task was blocked for minutes, often on a network filesystem.
    kernelLog:
      - '^INFO: task .+:\d+ blocked (?:in I/O wait )?for more than \d+ seconds'
    taint: none

  - name: kernel-warning
    description: The kernel found a bug in itself and went on.
    kernelLog:
      - '^WARNING: (?:CPU: \d+ PID: \d+ at |at \S+:\d+ |\S+:\d+ at .*CPU#\d)'
      - '^BUG: (?:Bad page (?:state|map) in process|scheduling while atomic)'
      - '^unregister_netdevice: waiting for \S+ to become free'
      - '^Uhhuh\. NMI received for unknown reason'
      - '^BUG: (?:Bad rss-counter state|non-zero pgtables_bytes|KASAN: |KFENCE: |sleeping function called from invalid|spinlock (?:bad magic|already unlocked|recursion))'
      - '^NMI: IOCK error \(debug interrupt'
      - '^irq \d+: nobody cared \(try booting'
      - '^(?:clocksource: )?timekeeping watchdog.*Marking clocksource \S+ as unstable'
      - '^(?:smpboot: do_boot_cpu failed\(|CPU\d+:? failed to (?:report alive state|come online))'
      - '^Corrupted low memory at [\da-f]+ '
      - '^Unhandled fault: .*external abort.* at 0x'
    taint: none

  - name: previous-boot-error
    description: The firmware or the processor kept a record of an error from before this boot.
    kernelLog:
      - '^BERT: Error records from previous boot'
      - '^x86/amd: Previous system reset reason .*(?:uncorrected error|sync flood|parity error)'
    taint: none

  - name: memory-corrected
    description: ECC corrected a memory error.
    kernelLog:
      - '^EDAC (?:\w+ )?(?<device>MC\d+): (?:\d+ CE .*\bon |CE (?:page|row|- no info))'
      - '^\{\d+\}\[Hardware Error\]: +error_type: \d+, (?:single-bit ECC|\w+-symbol chipkill ECC|scrub corrected error)'
    taint: none

  - name: hardware-corrected
    description: A processor or the firmware reported an error that was corrected or contained.
    kernelLog:
      - '^(?:mce: )?\[Hardware Error\]: Machine check events logged'
      - '^\[Hardware Error\]: (?:Corrected|Deferred) error, no action required'
      - '^\{\d+\}\[Hardware Error\]: event severity: (?:corrected|recoverable)'
      - '^MCE: CPU\d+: machine check \(.*\[Recovered\]'
      - '^(?:Harmless|Severe|Warning) (?:Machine check|Hypervisor Maintenance) interrupt \[Recovered\]'
      - '^RAS: Soft-offlining pfn: 0x'
    taint: none

  - name: cpu-hot
    description: A processor was throttled by its temperature.
    kernelLog:
      - '^(?:mce: )?CPU\d+: (?:Core|Package) temperature (?:is )?above threshold'
    taint: none

  - name: pcie-corrected
    description: A PCIe link corrected an error.
    kernelLog:
      - '^[\w-]+ (?<pci>[\da-f:.]+): (?:AER: )?PCIe Bus Error: severity=Correct(?:ed|able)'
    taint: none

  - name: pcie-nonfatal
    description: A PCIe transaction failed, and the link still works.
    kernelLog:
      - '^[\w-]+ (?<pci>[\da-f:.]+): (?:AER: )?PCIe Bus Error: severity=Uncorrect(?:ed|able) \(Non-Fatal\)'
    taint: none

  - name: pcie-warning
    description: A PCIe device did not answer, could not be recovered, or used memory that is not its own.
    kernelLog:
      - '^[\w-]+ (?<pci>[\da-f:.]+): (?:AER: )?can.t recover \(no error_detected callback'
      - '^[\w-]+ (?<pci>[\da-f:.]+): (?:Unable to|can.t) change power state from .*inaccessible'
      - '^[\w-]+ (?<pci>[\da-f:.]+): not ready \d+ms after .*; giving up'
      - '^(?:pcieport|pciehp) (?<pci>[\da-f]+:[\da-f:]+\.\d)\S* (?:pciehp: )?(?:Slot\(\S+\): (?:No link|Cannot train link)|Failed to check link status)'
      - '^DMAR: ?\[(?:DMA (?:Read|Write)|INTR-REMAP)[^\]]*\] Request device \[(?:(?<pci>[\da-f]+:[\da-f:]+\.\d)\])?'
      - '^DMAR: VT-d detected Invalidation Queue Error'
      - '^(?:\S+ (?<pci>[\da-f]+:[\da-f:]+\.\d): )?AMD-Vi: Event logged \[(?:\w+ device=(?<pci>[\da-f]+:[\da-f:]+\.\d))?'
      - '^arm-smmu(?:-v3)? (?<device>\S+): (?:event 0x\w+ received|Unhandled context fault|[Uu]nexpected global (?:error|fault)|CMDQ error)'
    taint: none

  - name: disk-retry
    description: A disk command failed or timed out, and the kernel tried again.
    kernelLog:
      - '^(?<ata>ata[\d.]+): exception Emask '
      - '^nvme (?<nvme>nvme\d+): I/O .*QID \d+ timeout, (?:aborting|completion polled)'
      - '^(?:\w+_req\w+: )?(?:recoverable transport|critical space allocation) error, dev (?<disk>[^\s,]+), sector'
      - '^md/raid\d*:\w+: read error corrected \(\d+ sectors at \d+ on (?<disk>[\w!-]+)\)'
    taint: none

  - name: disk-warning
    description: A disk, array, pool or storage adapter reported trouble that is not proof of a fault.
    kernelLog:
      - '^(?<ata>ata[\d.]+): (?:COMRESET failed|softreset failed|SRST failed|revalidation failed|failed to IDENTIFY|limiting SATA link speed|NCQ disabled due to excessive)'
      - '^sd [\d:]+ \[(?<disk>\w+)\] +(?:tag#\d+ )?(?:Sense Key : (?:Recovered Error|Aborted Command|Not Ready)|Spinning up disk\.+ ?not responding)'
      # A sound drive can be slow to empty its cache.
      - '^nvme (?<nvme>nvme\d+): Device (?:shutdown incomplete|not ready; aborting shutdown)'
      - '^block (?<disk>nvme\w+): no (?:available|usable) path - '
      - '^md/raid\d*:(?<disk>\w+): (?:raid level \d+ )?active with (?<members>\d+) out of (?!(?P=members) )\d'
      - '^md: kicking non-fresh (?<disk>[\w!-]+) from array'
      - '^device-mapper: thin: (?<disk>\d+:\d+): (?:switching pool to out-of-data-space|reached low water mark)'
      - '^device-mapper: multipath: (?:\S+ )?Failing path (?<disk>\d+:\d+)'
      - '^zio pool=(?<device>\S+) vdev=\S+ error=\d+ type=[12] '
      - '^BTRFS:? (?:error|warning) \(device (?<disk>[^\s:)]++)[^)]*\): (?:open_ctree failed|devid \d+ uuid \S+ is missing)'
      - '^megaraid_sas (?<pci>[\da-f]+:[\da-f:]+\.\d): (?:.*/(?:FATAL|DEAD|CRIT)\) - |resetting fusion adapter)'
      - '^(?<device>mpt[23]sas\w*): sending diag reset'
      - '^(?:hpsa|smartpqi) (?<pci>[\da-f]+:[\da-f:]+\.\d): .*resetting (?:logical|physical|scsi) '
      - '^(?:qla2xxx \[(?<pci>[\da-f]+:[\da-f:]+\.\d)\]|lpfc (?<pci>[\da-f]+:[\da-f:]+\.\d)).*(?:ISP System Error|Adapter Hardware Error|Port Down|heartbeat failure)'
      - '^(?<device>mmc\d+): Timeout waiting for hardware (?:cmd )?interrupt'
      # These name no device.
      - '^(?:Sense Key : Hardware Error|md: super_written gets error=|SQUASHFS error: Failed to read block)'
      - '^(?<disk>mmcblk\d+): error -\d+ transferring data'
    taint: none

  - name: filesystem-unchecked
    description: An ext4 filesystem had errors earlier and has not been checked since.
    kernelLog:
      - '^EXT4-fs \((?<disk>[^\s)]+)\): (?:error count since last fsck|warning: mounting fs with errors)'
    taint: none

  - name: gpu-warning
    description: An application's, non-fatal or unknown Xid or SXid, or a GPU job that timed out.
    kernelLog:
      - '^NVRM: Xid \((?:PCI:)?(?<pci>[\da-fA-F:.]++)[^)]*\): \d+'
      - '^nvidia-nvswitch\d*: SXid \((?:PCI:)?(?<pci>[\da-fA-F:.]+)\): \d+, Non-fatal'
      - '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm:\S+ \[amdgpu\]\] \*ERROR\* )ring \S+ timeout'
      - '^amdgpu (?<pci>[\da-f:.]+): .*\b[1-9]\d* (?:new )?correctable hardware errors detected'
      - '^(?:i915|xe) (?<pci>[\da-f:.]+): (?:\[drm\] )?GPU HANG: '
      - '^(?:neuron\d*:.*?|\[?\d[\w:.+ -]*\]? )?NEURON_HW_ERR=\w{3}'
      - '^NVRM: (?!Xid).*(?:knvlinkDiscoverPostRxDetLinks\w*: .*failed|knvlinkUpdatePostRxDetectLinkMask\w*: Failed|Possible bad register read|A GPU crash dump has been created|GPU is probably locked)'
      - '^nvidia-modeset: (?:ERROR|WARNING): GPU:\d+: (?:Error while waiting for GPU progress|Idling display engine timed out|Lost display notification)'
      - '^amdgpu (?<pci>[\da-f:.]+): .*\b[1-9]\d* (?:new )?deferred hardware errors detected'
      - '^(?:amdgpu (?<pci>[\da-f:.]+): .*|\[drm(?::\S+ \[amdgpu\])?\] .*|amdgpu: .*)(?:might be in (?:an )?unrecoverable state|ib ring test failed|MES\S* failed to respond to msg|SMU: I.m not done with your previous command|queue reset failed|Fatal error during GPU init)'
      - '^(?:nouveau|radeon) (?<pci>[\da-f:.]+): .*(?:GPU lockup|channel \d+.* killed|SCHED_ERROR)'
      - '^(?:i915|xe) (?<pci>[\da-f:.]+): .*declaring it wedged'
      - '^(?:habanalabs (?:(?<pci>[\da-f:.]+)|(?<device>hl\d+))|accel (?<device>accel\d+)): .*(?:Going to reset device|ECC error detected)'
    taint: none

  - name: nic-warning
    description: A network adapter is hot, late or was reset, or refused a virtual function's request.
    kernelLog:
      - '^mlx5_core (?<pci>[\da-f:.]+): .*(?:High [Tt]emperature|Detected insufficient power on the PCIe slot|Port module event\[error\]|Health issue observed)'
      - '^ena (?<pci>[\da-f:.]+)(?: \S+)?: Found a Tx that wasn.t completed on time'
      - '^\w+ (?<pci>[\da-f:.]+): Malicious Driver Detection event'
      # Intel's drivers also reset when the link drops with packets queued.
      - '^\w+ (?<pci>[\da-f:.]+)(?::? \S+)?: Reset adapter$'
      - '^mana (?<pci>[\da-f:.]+)(?::? \S+)?: HWC: Request timed out'
      - '^gve (?<pci>[\da-f:.]+)(?::? \S+)?: Device requested reset'
      - '^bnxt_en (?<pci>[\da-f:.]+)(?::? \S+)?: (?:Chip temperature has gone above|Error \(timeout: \d+\) msg)'
      - '^tg3 (?<pci>[\da-f:.]+)(?::? \S+)?: (?:tg3_stop_block|tg3_abort_hw) timed out'
      - '^i40e (?<pci>[\da-f:.]+)(?::? \S+)?: Rx/Tx is disabled on this device because'
    taint: none
